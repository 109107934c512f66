"""What `restore` and `stream` must both do with a live camera. Each has a subclass that runs these tests."""

import socket
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import av
import numpy as np
import psutil
import pytest

from facesr import ReconnectPolicy
from facesr.core.errors import InputError
from footage import write_video
from loadtest.processes import wait_for
from rtsp_server import PASSWORD, Certificate, rtsp_server

IMPATIENT = ReconnectPolicy(timeout_s=1, keyframe_timeout_s=1)


class CameraContract:
    """A subclass has the fixture `read(url, max_seconds=None, **keywords)`, which returns the manifest."""

    def reconnections(self, manifest):
        raise NotImplementedError

    @pytest.mark.parametrize(
        ("password", "typed"),
        [
            ("p@ss#w%rd/?x", "rtsp://viewer:p@ss#w%rd/?x@{}"),
            ("p@ss wörd", "rtsp://viewer:p%40ss%20w%C3%B6rd@{}"),
            ("sesame%41", "rtsp://viewer:sesame%41@{}"),
            ("sesame", " RTSP:/viewer:sesame@{} "),
        ],
    )
    def test_a_password_works_as_typed_and_is_in_no_output(
        self, read, tmp_path, caplog, capfd, cameras, loop_clip, password, typed
    ):
        with cameras.camera(loop_clip, password=password) as camera:
            manifest = read(typed.format(camera.address), max_seconds=1)

        assert [source.name for source in manifest.sources] == [camera.name]
        assert len(manifest.faces) == 1
        assert password[-6:] not in all_output(tmp_path, caplog, capfd)

    def test_a_password_in_the_query_may_hold_an_at_sign(
        self, read, tmp_path, caplog, capfd, cameras, loop_clip
    ):
        with cameras.camera(loop_clip, query="user=me&password=open@sesame") as camera:
            manifest = read(f"{camera.name}?{camera.query}", max_seconds=1)

        assert [source.name for source in manifest.sources] == [camera.name]
        assert len(manifest.faces) == 1
        assert "sesame" not in all_output(tmp_path, caplog, capfd)

    def test_a_wrong_password_is_sent_once_and_is_in_no_traceback(self, read, camera):
        url = camera.url.replace(PASSWORD, "wr@ng%guess")

        with pytest.raises(InputError, match="401") as caught:
            read(url)

        assert camera.logins == ["wr@ng%guess"]
        assert "guess" not in "".join(traceback.format_exception(caught.value))

    def test_a_camera_that_never_speaks_runs_into_the_deadline(self, read):
        with socket.create_server(("127.0.0.1", 0)) as silent:
            url = f"rtsp://127.0.0.1:{silent.getsockname()[1]}/door"
            with pytest.raises(InputError, match="sent nothing for 1 s"):
                read(url, max_seconds=1, reconnect=IMPATIENT)

    @pytest.mark.parametrize(
        ("sends", "cause"), [("nothing", "sent nothing"), ("no key frames", "no key frame")]
    )
    def test_a_camera_that_answers_but_sends_no_video_is_a_failure(
        self, read, cameras, loop_clip, sends, cause
    ):
        policy = ReconnectPolicy(timeout_s=1 if sends == "nothing" else 3, keyframe_timeout_s=1)
        with (
            cameras.camera(loop_clip, sends) as camera,
            pytest.raises(InputError, match=f"answers but sends no video.*{cause}"),
        ):
            read(camera.url, max_seconds=1, reconnect=policy)

    def test_so_is_one_that_has_only_sound(self, read, tmp_path, cameras):
        with av.open(tmp_path / "sound.wav", "w") as sound:
            stream = sound.add_stream("pcm_mulaw", 8000, layout="mono")
            frame = av.AudioFrame.from_ndarray(np.zeros((1, 320), np.int16), "s16", "mono")
            frame.sample_rate = 8000
            sound.mux(stream.encode(frame))

        with cameras.camera(tmp_path / "sound.wav") as camera, pytest.raises(InputError, match="no video"):
            read(camera.url)

    @pytest.mark.parametrize(("codec", "b_frames"), [("h264", 0), ("hevc", 0), ("hevc", 3)])
    def test_joining_between_key_frames_is_no_loss(self, read, tmp_path, cameras, walk, codec, b_frames):
        x265 = (
            {"x265-params": f"log-level=none:bframes={b_frames}:b-adapt=0:open-gop=1"}
            if codec == "hevc"
            else {}
        )
        clip = write_video(
            tmp_path / "gop.mp4", walk + walk[::-1], codec=codec, g="10", bf=str(b_frames), **x265
        )
        frames = [0]

        with (
            cameras.camera(clip, "no key frames") as camera,
            in_background(read, camera.url, on_progress=lambda now: frames.append(now.frames)) as finish,
        ):
            wait_for(lambda: camera.has_had_a_reader, "the reader to join")
            wait_for(lambda joined_at=camera.published: camera.published > joined_at + 10, "packets")
            camera.sends = "all"
            wait_for(lambda: frames[-1] > 30, "frames")
            manifest = finish()

        # A busy machine may shed detection passes, which has nothing to do with how the stream was joined.
        (source,) = manifest.sources
        assert source.model_copy(update={"shed_looks": 0}).losses == ["stopped on request"]
        assert manifest.faces

    def test_a_camera_that_drops_or_stalls_is_read_again_and_no_socket_is_left(
        self, read, caplog, cameras, camera
    ):
        frames = []

        def wait_for_frames():
            frames.clear()
            wait_for(lambda: frames and frames[-1] - min(frames) > 20, "frames")

        keywords = {
            "reconnect": ReconnectPolicy(timeout_s=3),
            "on_progress": lambda now: frames.append(now.frames),
        }
        with in_background(read, camera.url, **keywords) as finish:
            wait_for_frames()
            camera.drop()
            wait_for(lambda: "404" in caplog.text, "a retry that fails")
            camera.start()
            wait_for_frames()
            camera.sends = "nothing"
            wait_for(lambda: "sent nothing for 3 s; trying again" in caplog.text, "the deadline")
            camera.sends = "all"
            wait_for_frames()
            assert len(sockets_to(cameras.port)) == 2, "the publisher's and the reader's"
            manifest = finish()

        assert self.reconnections(manifest) == 2
        assert manifest.faces
        assert not manifest.failures
        assert len(sockets_to(cameras.port)) == 1
        assert PASSWORD[2:] not in caplog.text

    def test_rtsps_checks_the_issuer_and_the_host_name(self, read, tmp_path, monkeypatch, program, loop_clip):
        authority = Certificate(tmp_path / "ca.pem", "Our CA", is_authority=True)
        issued = Certificate(tmp_path / "issued.pem", "door", address="127.0.0.1", issuer=authority)

        with rtsp_server(program("mediamtx"), tmp_path, issued) as server, server.camera(loop_clip) as camera:
            with pytest.raises(InputError, match=r"certificate is not trusted.*--camera-ca"):
                read(camera.secure_url)
            other_name = camera.secure_url.replace("127.0.0.1", "localhost")
            with pytest.raises(InputError, match="Hostname mismatch"):
                read(other_name, camera_ca=authority.path)
            assert not camera.logins

            assert read(camera.secure_url, max_seconds=1, camera_ca=authority.path).faces
            monkeypatch.setenv("SSL_CERT_FILE", str(authority.path))
            assert read(camera.secure_url, max_seconds=1).faces

    def test_a_self_signed_camera_is_trusted_only_by_its_own_certificate(
        self, read, tmp_path, program, loop_clip
    ):
        own, another = (Certificate(tmp_path / f"{name}.pem", "IP Camera") for name in ("own", "another"))

        with rtsp_server(program("mediamtx"), tmp_path, own) as server, server.camera(loop_clip) as camera:
            for camera_ca in (None, another.path):
                with pytest.raises(InputError, match="certificate is not trusted"):
                    read(camera.secure_url, camera_ca=camera_ca)
            assert not camera.logins

            assert read(camera.secure_url, max_seconds=1, camera_ca=own.path).faces


@contextmanager
def in_background(read, url, **keywords):
    """Start a run, and yield a function that stops it and returns its manifest."""
    stop = Event()
    with ThreadPoolExecutor(1) as thread:
        run = thread.submit(read, url, stop=stop, **keywords)
        try:
            yield lambda: stop.set() or run.result(90)
        finally:
            stop.set()


def sockets_to(port):
    return [it for it in psutil.Process().net_connections() if it.raddr and it.raddr.port == port]


def all_output(folder, caplog, capfd):
    """Return the log, the terminal, and every manifest and report below the folder."""
    records = [path.read_text("utf-8") for path in folder.rglob("*") if path.suffix in (".json", ".html")]
    assert records
    return "".join([caplog.text, *capfd.readouterr(), *records])
