"""Every interface gives the same faces, ids and bytes for a long video, on one core and on several."""

import os

import pytest
from calls import download, result_in

import facesr
from facesr.client import stream
from facesr.demo.scene import Walker
from footage import EILEEN, GRACE, film, shows, write_video
from loadtest.faults import job_in

FPS = 5
WALKERS = [
    Walker(GRACE, (25, 260, 60, 30), (55, 270, 64, 34)),
    *(
        Walker(EILEEN, (start_s, 40, 90, 30), (start_s + 6, 160, 100, 36))
        for start_s in (2, 37, 97, 178, 268, 350)
    ),
]
"""Most of them cross a segment boundary, and the first crosses three."""


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("long") / "hall.mp4", film(WALKERS, 360, FPS), FPS, g="20")


@pytest.fixture(scope="module")
def from_python(tmp_path_factory, video):
    faces = facesr.restore(video, out := tmp_path_factory.mktemp("python")).faces
    assert sorted(face.id for face in faces) == [f"1-{number:03d}" for number in range(1, len(WALKERS) + 1)]
    assert [sum(shows(face, walker, FPS) for face in faces) for walker in WALKERS] == [1] * len(WALKERS)
    return result_in(out)


@pytest.mark.parametrize("cores", [1, 2])
def test_the_command(cli, tmp_path, program, video, from_python, cores):
    chosen = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))

    cli("restore", video, "--out", "case", before=[program("taskset"), "-c", chosen]).check_returncode()

    assert result_in(tmp_path / "case") == from_python


def test_a_stream(tmp_path, service, video, from_python):
    stream(video, tmp_path, service.client())

    assert result_in(tmp_path) == from_python


def test_a_job(tmp_path, service, video, from_python):
    reply = service.http.post("/v1/jobs", files={"files": (video.name, video.read_bytes())})
    job_in(service, job := reply.raise_for_status().headers["Location"], "done")

    assert result_in(download(service, job, tmp_path)) == from_python
