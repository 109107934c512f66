"""Camera URLs are read as they are typed, and their passwords are never shown."""

import json
import logging
import re
import shutil
import signal
import socket
import string
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import facesr
from facesr.cli.main import app
from facesr.core.errors import FacesrError, InputError
from facesr.video.camera_url import CameraUrl, is_camera, redact
from footage import STORED

MARK = "Zq9"
"""Each piece of a generated password holds this, so that a leak of any piece is seen."""
separators = st.text(string.punctuation + " é", min_size=1, max_size=3) | st.sampled_from(["%41", "@", "://"])
passwords = st.lists(separators, max_size=4).map(lambda between: MARK.join(["", *between, ""]))
users = st.sampled_from(["admin", "ann@example.org", "SITE\\ann"])
hosts = st.sampled_from(["127.0.0.1", "127.0.0.1:8554", "[::1]:554", "door.example"])
paths = st.sampled_from(["", "/", "/live/main", "/cam?channel=2&subtype=0"])
schemes = st.sampled_from(["rtsp://", "rtsps://", "RTSP://", "rtsp:/", " rtsp://", "rtsp:///"])
slips = st.sampled_from(
    ["http://", "rstp://", "rtsp//", "rtsp:", "rtsp:\\\\", "rtsp;//", "'rtsp://", "rtsp ://", ""]
)
parameters = st.sampled_from(
    ["/cam?password=", "/cam?channel=1&pwd=", "/cam?p=", "/user=me_password=", "?token="]
)


def is_plausible(password):
    """A password that itself reads as `@host/path?key=` cannot be told from one, and must be escaped."""
    return not re.search(r"@[^@]*/[^@]*\?[\w.-]+=", password)


@settings(max_examples=1000)
@given(schemes, users, passwords, hosts, paths)
def test_any_password_reaches_the_right_host_and_is_not_in_the_name(scheme, user, password, host, path):
    assume(is_plausible(password))
    url = CameraUrl.parse(f"{scheme}{user}:{password}@{host}{path}")

    assert str(url).partition("://")[2] == host + path
    assert MARK not in repr(url)
    credentials, _, address = url.spellings()[-1].partition("://")[2].rpartition("@")
    assert (unquote(credentials), address) == (f"{user}:{password}", host + path)
    assert not set(credentials) & set("/?# ")


@settings(max_examples=1000)
@given(schemes, st.sampled_from(["", "admin:other@"]), hosts, parameters, passwords)
def test_so_does_one_in_the_path_or_the_query(scheme, credentials, host, parameter, password):
    url = CameraUrl.parse(f"{scheme}{credentials}{host}{parameter}{password}")

    assert MARK not in f"{url} {url!r}"
    assert [urlsplit(spelling).netloc for spelling in url.spellings()] == [credentials + host]


@settings(max_examples=1000)
@given(schemes | slips, users, passwords, hosts | st.sampled_from(["", "door:x"]), paths, parameters)
def test_no_part_of_a_password_survives_redaction(scheme, user, password, host, path, parameter):
    assume(is_plausible(password))
    # With the host forgotten or mistyped, the end of a password that has an `@` reads as the host.
    assume(host not in ("", "door:x") or "@" not in password)

    for url in (f"{scheme}{user}:{password}@{host}{path}", f"{scheme}{host}{parameter}{password}"):
        assert MARK not in redact(url)
        assert MARK not in redact(Path(url))


@pytest.mark.parametrize(
    "name",
    ["door.mp4", "me@home.mp4", "08:15.mp4", r"C:\clips\me@home.mp4", "a/08:15/me@b.mp4", "a//b=c@d.ts"],
)
def test_a_file_name_is_left_alone(name):
    assert (redact(name), is_camera(name)) == (name, False)


def test_a_file_that_is_named_like_a_url_is_read(cli, tmp_path, clip):
    (tmp_path / "rtsp:").mkdir()
    (tmp_path / "rtsp:" / "ann:08@door.mp4").write_bytes(clip.read_bytes())

    result = cli("restore", "rtsp:/ann:08@door.mp4", "--out", "ann:09@door")

    assert (result.returncode, result.stderr) == (0, "")
    manifest = json.loads((tmp_path / "ann:09@door" / "manifest.json").read_text())
    assert manifest["sources"][0]["name"] == "ann:08@door.mp4"


MISTYPED = [
    f"http://admin:{MARK}@{MARK}#{MARK}@127.0.0.1/live",
    f"rtsp//admin:{MARK}@127.0.0.1",
    f"admin:{MARK}/{MARK}@127.0.0.1/live",
    f"http://127.0.0.1/live?password={MARK}@{MARK}",
]


def test_mistyped_urls_are_failures_of_a_batch_with_no_password_on_record(restore, clip):
    manifest = restore([clip, *MISTYPED])

    assert len(manifest.failures) == len(MISTYPED)
    assert "rtsp://" in manifest.failures[0].error
    for name in ("manifest.json", "report.html"):
        assert MARK not in re.sub("base64,[^\"']*", "", (restore.out / name).read_text("utf-8"))


@pytest.mark.parametrize("url", [*MISTYPED, f"rtsp://admin:{MARK}", f"rtsp://admin:{MARK}@"])
def test_python_calls_do_not_show_it_either(tmp_path, url):
    calls = [
        lambda: facesr.restore(url, tmp_path / "case"),
        lambda: facesr.detect(url),
        lambda: facesr.enhance(url, tmp_path / "out.mp4"),
    ]
    for call in calls:
        with pytest.raises(InputError) as caught:
            call()
        assert MARK not in str(caught.value)


@pytest.mark.parametrize(
    "command",
    [
        "URL",
        "restore URL --out case",
        "restore URL --out case --fps URL",
        "restore --out case --detector=URL missing.mp4",
        "stream URL --out case --server SERVER --max-seconds 0.1",
        "stream --cameras URL --out case",
        "detect URL --json",
        "enhance URL --out out.mp4",
        "enhance missing.mp4 URL --out out.mp4",
        "upscale URL --out case",
        "compare URL --gallery URL",
        "verify URL --source URL",
        "verify STORED --source URL",
        "revise STORED --source URL --face 1-001",
        "report URL",
    ],
)
def test_no_command_shows_it(tmp_path, monkeypatch, command):
    # The commands run in this process, whose signal and log handlers they must leave alone.
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(logging.getLogger("facesr"), "handlers", [])
    monkeypatch.chdir(tmp_path)
    shutil.copytree(STORED / "0.3.0" / "case", "STORED")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        cameras = [f" rtsp:/admin:{MARK}%41@{address}/live", f"rtsp://{address}/live?password={MARK}@{MARK}"]
        for url in [*MISTYPED, *cameras, f"rtsp://admin:{MARK}"]:
            words = [word.replace("URL", url).replace("SERVER", address) for word in command.split()]

            result = CliRunner().invoke(app, words)

            # The entry point prints these two kinds of error as one line.
            assert isinstance(result.exception, SystemExit | FacesrError | OSError)
            assert result.exit_code
            assert MARK not in result.output + str(result.exception)
