"""`facesr restore` on RTSP cameras, against a real server on loopback."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from threading import Event

import pytest

import facesr
from camera_contract import CameraContract, in_background
from facesr import ReconnectPolicy
from facesr.core.errors import SettingsError
from facesr.video.reconnect import Backoff
from loadtest.processes import wait_for
from rtsp_server import Certificate, rtsp_server


@pytest.fixture
def read(tmp_path):
    numbers = count()

    def run(url, max_seconds=None, **keywords):
        settings = facesr.Settings(max_seconds=max_seconds)
        return facesr.restore(url, tmp_path / f"case{next(numbers)}", settings, **keywords)

    return run


class TestRestore(CameraContract):
    def reconnections(self, manifest):
        (source,) = manifest.sources
        assert source.duration_s > source.frames / 25 + 3, "the times include the outages"
        return source.reconnections


def test_ctrl_c_keeps_a_cameras_faces(tmp_path, camera):
    with subprocess.Popen(
        [sys.executable, "-m", "facesr", "restore", camera.url, "--out", "case"], cwd=tmp_path
    ) as run:
        # The first still of someone who lingers shows that the run is under way.
        wait_for(lambda: list(tmp_path.glob("case/faces/*.png")), "a still")
        run.send_signal(signal.SIGINT)
        assert run.wait(30) == 0

    manifest = json.loads((tmp_path / "case" / "manifest.json").read_text())
    assert len(manifest["faces"]) == 1
    assert manifest["sources"][0]["ended_early"]


def test_a_camera_that_stays_away_ends_the_run_with_its_faces(read, camera):
    frames = [0]
    keywords = {
        "reconnect": ReconnectPolicy(give_up_s=1),
        "on_progress": lambda now: frames.append(now.frames),
    }

    with ThreadPoolExecutor(1) as thread:
        run = thread.submit(read, camera.url, **keywords)
        try:
            wait_for(lambda: frames[-1] > 30, "frames")
        finally:
            camera.drop()
        manifest = run.result(60)

    assert manifest.sources[0].losses == ["the camera closed the stream"]
    assert manifest.sources[0].frames == frames[-1]
    assert len(manifest.faces) == 1


def test_the_reading_of_a_password_that_worked_is_the_only_one_sent_again(read, cameras, loop_clip):
    frames = [0]
    with (
        cameras.camera(loop_clip, password="sesame%41") as camera,
        in_background(read, camera.url, on_progress=lambda now: frames.append(now.frames)),
    ):
        wait_for(lambda: frames[-1], "frames")
        camera.drop()
        logins = len(camera.logins)
        wait_for(lambda: len(camera.logins) > logins + 1, "two retries")

    assert camera.logins.count("sesameA") == 1


def test_the_command_takes_a_certificate_to_trust(cli, tmp_path, program, loop_clip):
    own = Certificate(tmp_path / "own.pem", "camera", address="192.0.2.1")

    with rtsp_server(program("mediamtx"), tmp_path, own) as server, server.camera(loop_clip) as camera:
        result = cli(
            "restore", camera.secure_url, "--camera-ca", own.path, "--max-seconds", 1, "--out", "case"
        )
        with pytest.raises(SettingsError, match="no certificate"):
            facesr.restore(camera.secure_url, tmp_path / "other", camera_ca=own.key_path)

    assert (result.returncode, result.stderr) == (0, "")
    assert "Found 1 face" in result.stdout


def test_the_back_off_doubles_to_its_limit_and_logs_each_cause_once(caplog):
    waits = []
    backoff = Backoff(ReconnectPolicy(first_delay_s=100, max_delay_s=400), lambda s: s and waits.append(s))

    for cause in ("refused", "refused", "silent", "silent"):
        assert backoff.wait(cause)
    backoff.heard()
    assert backoff.wait("silent")

    assert all(limit / 2 <= s <= limit for s, limit in zip(waits, (100, 200, 400, 400, 400), strict=True))
    assert caplog.messages == ["refused; trying again", "silent; trying again", "silent; trying again"]


def test_a_stop_ends_the_back_off():
    stop = Event()
    stop.set()

    assert not Backoff(ReconnectPolicy(), stop.wait).wait("refused")
