"""The commands, as a user runs them."""

import json
import os
import pty
import shutil
import subprocess
import sys
from contextlib import suppress

import cv2
import numpy as np
import pytest
from PIL import Image

from facesr.core import boxes
from footage import WALKER, film, write_video


def assert_one_line(result, words):
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert words in line


def test_the_demo_says_that_it_is_one_and_finds_both_people(cli, tmp_path):
    result = cli("demo")

    assert (result.returncode, result.stderr) == (0, "")
    assert "This is a demo" in result.stdout
    assert "Found 2 faces" in result.stdout
    assert (tmp_path / "facesr-demo-1" / "report.html").exists()


def test_nobody_in_the_video_is_a_success(cli, tmp_path):
    result = cli("restore", write_video(tmp_path / "empty.mp4", film([])), "--out", "case")

    assert result.returncode == 0
    assert "no faces" in result.stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["restore", "missing\n.mp4", "--out", "case"], "no such file"),
        (["restore", "CLIP", "--out", "CLIP"], "is a file"),
        (["restore", "CLIP", "--out", "case", "--min-score", "7"], "min_score"),
        (["restore", "CLIP", "--out", "case", "--detector", "huge"], "no detector 'huge'"),
        (["restore", "CLIP", "--out", "case", "--restorer", "CLIP"], "not an ONNX model"),
        (["detect", "CLIP"], "not a JPEG"),
        (["upscale", "missing", "--out", "case"], "no such folder"),
    ],
)
def test_bad_input_gets_one_line(cli, tmp_path, clip, words, cause):
    assert_one_line(cli(*(clip if word == "CLIP" else word for word in words)), cause)
    assert not (tmp_path / "case").exists()


def test_one_bad_file_is_told_in_the_exit_status(cli, clip):
    result = cli("restore", clip, "missing.mp4", "--out", "case")

    assert_one_line(result, "missing.mp4")
    assert "Found 1 face " in result.stdout


@pytest.mark.skipif(not shutil.which("prlimit"), reason="needs prlimit")
def test_a_disk_that_takes_no_more_gets_one_line(cli, tmp_path, clip):
    result = cli(
        "restore",
        clip,
        "--out",
        "case",
        before=["prlimit", "--fsize=2000", "env", "PYTHONDONTWRITEBYTECODE=1"],
    )

    assert_one_line(result, "cannot write there")
    assert not (tmp_path / "case").exists()


@pytest.mark.parametrize("cache", ["whole", "cut", "unwritable"])
def test_kept_models_give_the_same_pictures_whatever_became_of_them(cli, tmp_path, clip, cache):
    def pictures(out, home):
        assert cli("restore", clip, "--out", out, before=["env", f"XDG_CACHE_HOME={home}"]).returncode == 0
        return {path.name: path.read_bytes() for path in (tmp_path / out / "faces").iterdir()}

    first = pictures("first", tmp_path / "cache")
    kept = list(tmp_path.glob("cache/facesr/*"))
    for path in kept * (cache == "cut"):
        path.write_bytes(path.read_bytes()[:5000])

    assert len(kept) == 6
    assert pictures("second", clip if cache == "unwritable" else tmp_path / "cache") == first


def test_a_terminal_shows_progress(tmp_path, clip):
    reader, terminal = pty.openpty()
    command = [sys.executable, "-m", "facesr", "restore", clip, "--out", tmp_path]
    shown = b""
    with subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm"}):
        os.close(terminal)
        with suppress(OSError):
            while chunk := os.read(reader, 4096):
                shown += chunk
    os.close(reader)

    assert b"door.mp4" in shown
    assert b"25/25" in shown


def test_detect_prints_a_line_for_each_picture(cli, tmp_path, walk):
    Image.fromarray(walk[0]).save(tmp_path / "one.png")
    Image.new("RGB", (1, 1)).save(tmp_path / "none.png")

    result = cli("detect", "./one.png", "none.png", "--json")

    one, none = map(json.loads, result.stdout.splitlines())
    assert none == {"image": "none.png", "faces": []}
    assert one["image"] == "./one.png"
    (face,) = one["faces"]
    assert boxes.iou(np.array([face["box"]]), WALKER.box(0)[None]) > 0.6


@pytest.mark.parametrize("method", ["unet-geu2", "fused", "lanczos"])
def test_upscale_writes_each_burst_on_the_grid_of_its_fourth_frame(cli, tmp_path, walk, method):
    crops = [rgb[50:93, 72:109] for rgb in walk[:7]]
    for name, numbers in {"whole": range(1, 8), "single": [4], "headless": [1]}.items():
        (tmp_path / "bursts" / name).mkdir(parents=True)
        for number in numbers:
            Image.fromarray(crops[number - 1]).save(
                tmp_path / "bursts" / name / f"img_{number}.JPG", quality=95
            )

    assert_one_line(cli("upscale", "bursts", "--out", "big", "--method", method), "img_4")

    for name in ("whole", "single"):
        big = np.asarray(Image.open(tmp_path / "big" / f"{name}.png"))
        assert big.shape == (86, 74, 3)
        small = cv2.resize(big, (37, 43), interpolation=cv2.INTER_AREA)
        assert np.argmax([cv2.PSNR(small, crop) for crop in crops]) == 3
    assert_one_line(cli("upscale", "bursts", "--out", "big"), "already exists")


def test_the_main_job_imports_nothing_from_the_extras(cli, clip):
    result = cli("restore", clip, "--out", "case", before=["env", "PYTHONPROFILEIMPORTTIME=1"])

    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "openvino" in imported
    assert not imported & {"torch", "onnx", "scipy", "ray"}


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_default_run_opens_no_internet_socket(cli, tmp_path, clip):
    # OpenVINO's analytics stay quiet where CI is set, which would hide a leak.
    watch = [
        "env",
        "-u",
        "CI",
        "-u",
        "XDG_CACHE_HOME",
        f"HOME={tmp_path}",
        "strace",
        "-f",
        "-o",
        "calls",
        "-e",
        "trace=%network,execve",
    ]

    result = cli("restore", clip, "--out", "case", before=watch)

    calls = (tmp_path / "calls").read_text()
    assert result.returncode == 0
    assert "execve" in calls
    assert "AF_INET" not in calls
    assert sorted(path.name for path in tmp_path.iterdir()) == [".cache", "calls", "case"]
    assert [path.name for path in (tmp_path / ".cache").iterdir()] == ["facesr"]
