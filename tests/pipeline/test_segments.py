"""A long video is searched in legs, and gives the faces that one pass would."""

import itertools
from threading import Event

import av
import pytest
from hypothesis import given
from hypothesis import strategies as st

import facesr
from facesr.cases import batch
from facesr.demo.scene import Walker
from facesr.pipeline import segments
from facesr.video.keyframe_index import Keyframe
from footage import EILEEN, GRACE, film, write_video

FPS = 10
WALKERS = [
    Walker(GRACE, (0, 260, 60, 30), (70, 270, 64, 34)),
    Walker(EILEEN, (5, 40, 90, 30), (8, 160, 100, 36)),
    Walker(EILEEN, (33, 40, 90, 30), (38, 160, 100, 36)),
    Walker(EILEEN, (60, 160, 90, 34), (63, 40, 100, 30)),
]
"""One stays throughout, and one crosses the middle."""


@pytest.fixture(scope="module")
def pictures():
    return film(WALKERS, 70, FPS)


@pytest.fixture
def seams(monkeypatch):
    """Whether each seam was joined."""
    joined, is_same = [], segments._is_same
    monkeypatch.setattr(segments, "_is_same", lambda *frames: joined.append(is_same(*frames)) or joined[-1])
    return joined


def in_one_pass(restore, monkeypatch, video, **values):
    monkeypatch.setattr(batch, "LONG_S", float("inf"))
    return restore(video, **values)


def passages(manifest):
    return [(face.first_time_s, face.last_time_s, face.anchor, face.sha256) for face in manifest.faces]


@pytest.mark.parametrize("name", ["long.mp4", "long.ts", "long.mkv"])
def test_people_who_cross_a_seam_get_one_still(restore, monkeypatch, tmp_path, pictures, seams, name):
    video = write_video(tmp_path / name, pictures, FPS, g="10")

    in_legs = restore(video)

    assert facesr.verify(restore.out, video).differences == []
    whole = in_one_pass(restore, monkeypatch, video)
    assert (seams, len(in_legs.faces)) == ([True], len(WALKERS))
    assert (in_legs.sources, passages(in_legs)) == (whole.sources, passages(whole))


def test_after_a_frame_is_lost_the_first_leg_reads_on(restore, monkeypatch, tmp_path, pictures, seams):
    video = write_video(tmp_path / "long.mp4", pictures, FPS, g="10", bf="0")
    with av.open(video) as container:
        lost = list(container.demux())[115].pos
    with video.open("r+b") as file:
        file.seek(lost)
        file.write(b"\xff" * 8)

    in_legs = restore(video)

    whole = in_one_pass(restore, monkeypatch, video)
    assert (seams, whole.sources[0].undecoded_packets) == ([False], 1)
    assert (in_legs.sources, passages(in_legs)) == (whole.sources, passages(whole))


def test_a_stopped_run_keeps_only_an_unbroken_start(tmp_path, pictures):
    video, stop = write_video(tmp_path / "long.mp4", pictures, FPS, g="10"), Event()

    manifest = facesr.restore(
        video, tmp_path / "case", stop=stop, on_progress=lambda now: now.frames > 200 and stop.set()
    )

    (source,) = manifest.sources
    assert (source.ended_early, source.frames < 300) == ("stopped on request", True)
    assert all(face.last_time_s < source.duration_s for face in manifest.faces)


@given(st.lists(st.floats(0.04, 400), max_size=60), st.floats(0, 500), st.floats(60, 5000) | st.just(1e13))
def test_legs_start_in_order_within_the_range_and_outlast_their_run_up(gaps_s, start_s, length_s):
    entries = [Keyframe(index, sum(gaps_s[:index]), 0) for index in range(1, len(gaps_s) + 1)]

    starts = segments._starts(entries, length_s, 4, facesr.Settings(start_s=start_s))

    times_s = [start_s, *(entry.time_s for entry in starts), length_s]
    assert not starts or all(later - earlier > 8 for earlier, later in itertools.pairwise(times_s))
