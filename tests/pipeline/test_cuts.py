"""No track crosses a gap in the recording, or goes from one photograph to another."""

import numpy as np
import pytest
from PIL import Image

import facesr
from facesr.demo.scene import Walker
from footage import EILEEN, GRACE, WALKER, film, posing, shows, write_video


def with_gap(path, frames, gap_s, at=12):
    return write_video(path, frames, times=[i / 25 + gap_s * (i >= at) for i in range(len(frames))], bf="0")


@pytest.mark.parametrize("gap_s", [3, 600])
def test_a_gap_in_the_recording_ends_every_track(restore, tmp_path, walk, gap_s):
    video = with_gap(tmp_path / "events.mp4", walk, gap_s)

    before, after = restore(video).faces

    assert before.last_time_s < 0.5
    assert after.first_time_s == pytest.approx(gap_s + 12 / 25)
    assert max(frame.index for frame in before.frames) < 12 <= min(frame.index for frame in after.frames)
    assert facesr.verify(restore.out, video).differences == []


def test_a_gap_just_after_a_segment_boundary_ends_a_track_that_was_hidden_there(restore, tmp_path):
    standing = film([Walker(EILEEN, (0, 90, 80, 34), (1, 92, 80, 34))], 1, fps=5)
    empty = film([], 0.2, fps=5)
    frames = empty * 143 + standing + empty * 4 + standing
    times = [i / 5 + 600 * (i >= 152) for i in range(len(frames))]

    before, after = restore(write_video(tmp_path / "events.mp4", frames, 5, times=times, bf="0")).faces

    assert before.last_time_s < 30 < 600 < after.first_time_s


@pytest.mark.parametrize(("times", "is_later"), [({"start_s": 600}, True), ({"end_s": 300}, False)])
def test_start_and_end_count_the_time_of_a_long_gap(restore, tmp_path, walk, times, is_later):
    (face,) = restore(with_gap(tmp_path / "events.mp4", walk, 600), **times).faces

    assert (face.first_time_s > 600, face.last_time_s > 600) == (is_later, is_later)
    assert shows(face, WALKER)


def test_numbered_photographs_of_one_person_are_not_one_track(restore, tmp_path):
    (photos := tmp_path / "photos").mkdir()
    for number, shade in enumerate([np.s_[:, :70], np.s_[:, 230:], np.s_[:40]]):
        (rgb,) = posing(GRACE)
        rgb[shade] = 0
        Image.fromarray(rgb).save(photos / f"IMG_{number:04d}.jpg")

    faces = restore(photos).faces

    assert [(face.first_seen.index, face.last_seen.index) for face in faces] == [(0, 0), (1, 1), (2, 2)]


def test_a_photograph_gives_each_face_that_reaches_the_minimum_score(restore, tmp_path, walk):
    Image.fromarray(walk[0]).save(photo := tmp_path / "photo.png")
    (face,) = restore(photo).faces

    assert len(restore(photo, min_score=face.score - 0.01).faces) == 1
    assert restore(photo, min_score=face.score + 0.01).faces == []
