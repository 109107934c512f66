"""`facesr stream` on RTSP cameras, with a real RTSP server and a real service."""

import json
import os
import pty
import re
import signal
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from itertools import count

import pytest

from camera_contract import CameraContract, in_background
from facesr import ReconnectPolicy
from facesr.client import Client, Options, stream
from loadtest.processes import FACESR, wait_for
from rtsp_server import PASSWORD, Certificate, rtsp_server


@pytest.fixture
def read(tmp_path, service):
    numbers = count()

    def run(url, max_seconds=None, client=None, **keywords):
        out, options = tmp_path / f"case{next(numbers)}", Options.of(max_seconds=max_seconds)
        return stream(url, out, client or service.client(), options, **keywords)

    return run


class TestStream(CameraContract):
    @pytest.fixture(autouse=True)
    def _metric(self, service):
        before = service.metric("camera_reconnects_total")
        self._counted = lambda: service.metric("camera_reconnects_total") - before

    def reconnections(self, manifest):
        wait_for(lambda: self._counted() == len(manifest.sources) - 1, "the metric")
        assert [source.ended_early for source in manifest.sources] == [
            "the camera closed the stream",
            "it sent nothing for 3 s",
            "stopped on request",
        ]
        return len(manifest.sources) - 1


class Link:
    """A TCP relay to the service, which can be cut, or made to swallow all that is sent."""

    def __init__(self, listener, target):
        self.address, self.state = f"127.0.0.1:{listener.getsockname()[1]}", "up"
        threading.Thread(target=self._accept, args=(listener, target), daemon=True).start()

    def _accept(self, listener, target):
        with suppress(OSError):
            while True:
                near, far = listener.accept()[0], socket.create_connection(target)
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, sink):
        with source, suppress(OSError):
            while (data := source.recv(2**16)) and self.state != "cut":
                if self.state == "up":
                    sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def link(service):
    host, port = service.grpc.split(":")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield Link(listener, (host, int(port)))
        listener.shutdown(socket.SHUT_RDWR)


@contextmanager
def streaming(folder, service, server, *words, **keywords):
    """Run the command, with its stderr in `folder / "stderr"`."""
    # Under `nohup`, the command would inherit an ignored SIGHUP.
    facesr = ["env", "--default-signal=HUP", *FACESR]
    command = [*facesr, "stream", *map(str, words), "--server", server, "--out", "case"]
    environment = os.environ | {"FACESR_TOKEN": service.token}
    with (
        (folder / "stderr").open("w") as stderr,
        subprocess.Popen(command, cwd=folder, env=environment, **{"stderr": stderr} | keywords) as run,
    ):
        try:
            yield run
        finally:
            run.kill()


def manifest_in(folder):
    return json.loads((folder / "case" / "manifest.json").read_text())


def unsearched(ended_early):
    """Return the start, the end and the number of packets that a record names as not searched."""
    match = re.search(r"from ([\d.]+) s to ([\d.]+) s \((\d+) packets\) was not searched", ended_early)
    return tuple(map(float, match.groups()))


@pytest.mark.parametrize("was_there", [True, False])
def test_sigterm_while_the_server_is_away_records_what_was_not_searched(
    tmp_path, service, link, camera, was_there
):
    link.state = "up" if was_there else "cut"
    with streaming(tmp_path, service, link.address, camera.url) as run:
        if was_there:
            wait_for(lambda: list(tmp_path.glob("case/faces/*.png")), "a still")
            link.state = "cut"
        wait_for(lambda: "trying again" in (tmp_path / "stderr").read_text(), "the outage")
        wait_for(lambda since=camera.published: camera.published > since + 50, "two more seconds of video")
        run.send_signal(signal.SIGTERM)
        assert run.wait(30) == 1

    manifest = manifest_in(tmp_path)
    (source,) = manifest["sources"]
    start_s, end_s, packets = unsearched(source["ended_early"])
    assert start_s <= source["duration_s"] <= end_s - 1
    assert packets == pytest.approx((end_s - start_s) * 25, abs=4)
    assert source["dropped_packets"] + source["frames"] == pytest.approx(end_s * 25, abs=4)
    assert len(manifest["faces"]) == was_there
    for output in ("stderr", "case/report.html"):
        assert "was not searched" in (tmp_path / output).read_text()
        assert PASSWORD[2:] not in (tmp_path / output).read_text()


def test_so_does_a_stop_while_the_server_hangs(read, service, link, camera):
    client = Client(link.address, token=service.token, reconnect=ReconnectPolicy(drain_timeout_s=1))
    frames = []

    with in_background(read, camera.url, client=client, on_progress=frames.append) as finish:
        wait_for(lambda: frames, "frames")
        link.state = "hung"
        manifest = finish()

    assert "silent for 1 s" in manifest.sources[0].ended_early
    assert unsearched(manifest.sources[0].ended_early)[2] > 0


def test_max_seconds_ends_a_run_whose_server_is_away(read, service, link, camera):
    link.state = "cut"
    client = Client(link.address, token=service.token, patience_s=1)

    manifest = read(camera.url, max_seconds=1, client=client, reconnect=ReconnectPolicy(timeout_s=2))

    assert unsearched(manifest.sources[0].ended_early)[0] == 0


def test_a_server_that_comes_back_gets_all_the_video(read, caplog, service, link, camera):
    link.state, frames = "cut", []
    client = Client(link.address, token=service.token)

    with in_background(read, camera.url, client=client, on_progress=frames.append) as finish:
        wait_for(lambda: "trying again" in caplog.text, "the outage")
        link.state = "up"
        wait_for(lambda: frames, "frames")
        manifest = finish()

    assert manifest.sources[0].ended_early == "stopped on request"
    assert (manifest.sources[0].dropped_packets, manifest.failures) == (0, [])


def test_a_camera_with_no_video_is_no_stream_until_it_has_some(read, caplog, service, cameras, loop_clip):
    frames, streams = [], service.metric("streams_total")
    with (
        cameras.camera(loop_clip, "nothing") as camera,
        in_background(
            read, camera.url, reconnect=ReconnectPolicy(timeout_s=2), on_progress=frames.append
        ) as finish,
    ):
        wait_for(lambda: "answers but sends no video" in caplog.text, "the warning")
        assert (service.metric("streams_total"), service.metric("cameras")) == (streams, 0)
        camera.sends = "all"
        wait_for(lambda: frames, "frames")
        manifest = finish()

    assert [source.name for source in manifest.sources] == [camera.name]
    assert not manifest.failures


def test_closing_the_terminal_ends_the_run_as_ctrl_c_does(tmp_path, service, program, loop_clip):
    own = Certificate(tmp_path / "own.pem", "camera")
    terminal, its_end = pty.openpty()
    with rtsp_server(program("mediamtx"), tmp_path, own) as server, server.camera(loop_clip) as camera:
        (tmp_path / "cameras.txt").write_text(f"# The door\n {camera.secure_url}\n")
        words = "--cameras", "cameras.txt", "--camera-ca", own.path
        with streaming(tmp_path, service, service.grpc, *words, stdout=its_end, stderr=its_end) as run:
            os.close(its_end)
            os.set_blocking(terminal, False)

            def has_a_still():
                with suppress(BlockingIOError):
                    os.read(terminal, 2**16)
                return list(tmp_path.glob("case/faces/*.png"))

            wait_for(has_a_still, "a still")
            os.close(terminal)
            run.send_signal(signal.SIGHUP)
            run.wait(60)

    manifest = manifest_in(tmp_path)
    assert manifest["sources"][0]["ended_early"] == "stopped on request"
    assert len(manifest["faces"]) == 1
