"""Slow cameras, time-lapses and screen recordings give the faces that ordinary footage does."""

import numpy as np
import pytest

from facesr.demo.scene import Walker
from footage import EILEEN, GRACE, WALKER, film, shows, write_video

PASSERS = [
    Walker(EILEEN, (0, 50, 60, 36), (6, 270, 70, 40)),
    Walker(GRACE, (7, 270, 120, 36), (13, 50, 130, 40)),
]


@pytest.mark.parametrize(
    ("taken_fps", "played_fps"), [(1, 1), (0.5, 0.5), (1, 30)], ids=["1", "0.5", "time-lapse"]
)
def test_few_frames_of_each_person_give_one_face_each(restore, tmp_path, taken_fps, played_fps):
    frames = film(PASSERS, 14, taken_fps)
    video = write_video(
        tmp_path / "slow.mp4", frames, 30, times=[i / played_fps for i in range(len(frames))], bf="0"
    )

    faces = restore(video).faces

    assert len(faces) == 2
    for face, walker in zip(faces, PASSERS, strict=True):
        assert shows(face, walker, taken_fps)
        assert (face.last_seen.index - face.first_seen.index) / taken_fps >= 4


def test_a_noisy_repeat_is_no_new_view(restore, tmp_path):
    rng = np.random.default_rng(0)
    shown = [rgb for rgb in film([WALKER], 1, 5) for _ in range(6)]
    noisy = [
        np.clip(rgb + rng.integers(-1, 2, rgb.shape[:2])[..., None], 0, 255).astype(np.uint8) for rgb in shown
    ]

    (face,) = restore(write_video(tmp_path / "screen.mp4", noisy, 30)).faces

    assert len({frame.index // 6 for frame in face.frames}) == len(face.frames) > 1
