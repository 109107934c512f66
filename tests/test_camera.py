"""RTSP cameras, against a real server on loopback."""

import json
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from itertools import count
from types import SimpleNamespace

import av
import pytest

from facesr.errors import InputError
from facesr.media import rtsp
from footage import write_video

PASSWORD = "p@ss#word"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def publish(path, url, started, stop):
    """Loop the video at its own pace, for a minute at most."""
    with av.open(path) as source, av.open(url, "w", format="rtsp", options={"rtsp_transport": "tcp"}) as sink:
        stream = sink.add_stream_from_template(source.streams.video[0])
        packets = [(bytes(p), p.is_keyframe) for p in source.demux(video=0) if p.size]
        with suppress(av.FFmpegError):
            for index in count():
                if stop.wait(0.04) or index > 1500:
                    return
                data, is_keyframe = packets[index % len(packets)]
                packet = av.Packet(data)
                packet.stream, packet.time_base, packet.is_keyframe = (
                    stream,
                    1 / source.streams.video[0].base_rate,
                    is_keyframe,
                )
                packet.pts = packet.dts = index
                sink.mux(packet)
                started.set()


@pytest.fixture
def camera(tmp_path, walk):
    if not shutil.which("mediamtx"):
        pytest.skip("needs mediamtx")
    port = free_port()
    config = {
        "rtspAddress": f"127.0.0.1:{port}",
        "rtspTransports": ["tcp"],
        **dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False),
        "authInternalUsers": [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {"user": "viewer", "pass": PASSWORD, "permissions": [{"action": "read"}]},
        ],
        "paths": {"door": {}},
    }
    (tmp_path / "mediamtx.yml").write_text(json.dumps(config))
    clip = write_video(tmp_path / "loop.mp4", walk + walk[::-1], g="10", bf="0")
    started, stop = threading.Event(), threading.Event()
    with subprocess.Popen(
        ["mediamtx", "mediamtx.yml"], cwd=tmp_path, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            assert any(f"127.0.0.1:{port}" in line for line in server.stdout)
            publisher = threading.Thread(
                target=publish, args=(clip, f"rtsp://127.0.0.1:{port}/door", started, stop)
            )
            publisher.start()
            assert started.wait(20)
            yield SimpleNamespace(url=f"rtsp://viewer:{PASSWORD}@127.0.0.1:{port}/door", drop=stop.set)
        finally:
            stop.set()
            server.terminate()
    publisher.join()


def test_a_camera_gives_faces_and_its_password_is_kept_out(restore, camera):
    manifest = restore(camera.url, max_seconds=1.5)

    assert len(manifest.faces) == 1
    assert manifest.sources[0].name == camera.url.replace(f"viewer:{PASSWORD}@", "")
    for name in ("manifest.json", "report.html"):
        assert "ss#word" not in (restore.out / name).read_text()


def test_a_wrong_password_is_named_but_not_shown(cli, camera):
    result = cli("restore", camera.url.replace(PASSWORD, "wr@ng%guess"), "--out", "case")

    assert result.returncode == 1
    assert "401" in result.stderr
    assert "guess" not in result.stderr


@pytest.mark.parametrize(("event", "status"), [("interrupt", 0), ("drop", 1)])
def test_faces_are_kept_however_a_camera_run_ends(tmp_path, camera, event, status):
    with subprocess.Popen(
        [sys.executable, "-m", "facesr", "restore", camera.url, "--out", "case"], cwd=tmp_path
    ) as run:
        # The first still of someone who lingers shows that the run is under way.
        deadline = time.monotonic() + 40
        while not list(tmp_path.glob("case/faces/*.png")) and time.monotonic() < deadline:
            time.sleep(0.1)
        run.send_signal(signal.SIGINT) if event == "interrupt" else camera.drop()
        assert run.wait(30) == status

    manifest = json.loads((tmp_path / "case" / "manifest.json").read_text())
    assert len(manifest["faces"]) == 1
    assert manifest["sources"][0]["ended_early"]


def test_a_silent_camera_runs_into_a_deadline(restore, monkeypatch):
    monkeypatch.setattr(rtsp, "TIMEOUT_S", 0.5)
    with (
        closing(socket.create_server(("127.0.0.1", 0))) as silent,
        pytest.raises(InputError, match="sent nothing"),
    ):
        restore(f"rtsp://127.0.0.1:{silent.getsockname()[1]}/door")


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("rtsp://me:a/b@c@127.0.0.1/live", "rtsp://127.0.0.1/live"),
        ("rtsp://127.0.0.1/cam?channel=2&password=x", "rtsp://127.0.0.1/cam?channel=2"),
        ("rtsp://127.0.0.1/user=me_password=x_channel=1", "rtsp://127.0.0.1/user"),
    ],
)
def test_a_cameras_name_holds_no_secret(url, name):
    assert rtsp.camera_name(url) == name
