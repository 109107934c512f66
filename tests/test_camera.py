"""RTSP cameras, against a real server on loopback."""

import json
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing

import pytest

from facesr.errors import InputError
from facesr.media import rtsp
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
