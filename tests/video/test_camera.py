"""RTSP cameras, against a real server on loopback."""

import json
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

import facesr
from facesr.core.errors import InputError
from facesr.video import reconnect, rtsp
from loadtest.processes import wait_for
from rtsp_server import PASSWORD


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


def test_a_camera_that_drops_is_read_again_until_it_stays_away(tmp_path, monkeypatch, camera):
    monkeypatch.setattr(reconnect, "PATIENCE_S", 5)
    seen, sockets = [0], []

    with ThreadPoolExecutor(1) as thread:
        run = thread.submit(
            facesr.restore, camera.url, tmp_path / "case", on_progress=lambda now: seen.append(now.frames)
        )
        for drop in range(3):
            if drop:
                camera.start()
            wait_for(lambda enough=seen[-1] + 40: seen[-1] > enough, "frames")
            sockets.append(sum(it.status != "LISTEN" for it in psutil.Process().net_connections()))
            camera.drop()
        manifest = run.result(60)

    (source,) = manifest.sources
    assert (source.reconnections, source.frames) == (2, seen[-1])
    assert source.ended_early
    assert source.duration_s > source.frames / 25
    assert manifest.faces
    assert sockets[-1] <= sockets[0]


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
