"""The shipped embedder, on the demo's two people, whom it was not trained on."""

import cv2
import numpy as np
import pytest

from driving import engine
from facesr.demo.scene import Walker, room
from facesr.identity.crops import embedder_crop
from facesr.identity.likeness import standard_scores
from footage import EILEEN, GRACE, HEIGHT, WIDTH, film


def view(person, face_px):
    walker = Walker(person, (0, 150, 90, face_px), (1, 150, 90, face_px))
    return embedder_crop(film([walker], seconds=0.04)[0], walker.box(0))


def test_a_small_face_is_far_more_like_its_owner_than_like_a_stranger():
    large, small = (engine().embed([view(EILEEN, size), view(GRACE, size)]) for size in (80, 24))

    scores = standard_scores(small, large)

    assert [np.linalg.norm(it.embedding) for it in small] == pytest.approx([1, 1], abs=0.01)
    assert scores.diagonal().min() > 4 > 2 > np.fliplr(scores).diagonal().max()


@pytest.mark.parametrize("person", [EILEEN, GRACE], ids=["eileen", "grace"])
def test_a_small_sharp_view_beats_a_large_blur_and_a_half_hidden_face(person):
    hidden = view(person, 80)
    hidden[:, 30:] = 90

    sharp, *poor = engine().embed([view(person, 40), cv2.GaussianBlur(view(person, 80), (0, 0), 3), hidden])

    assert sharp.quality > max(it.quality for it in poor)


def test_faces_are_told_from_a_room():
    patches = [embedder_crop(room(WIDTH, HEIGHT), np.array([x, 80, x + 40, 120])) for x in range(0, 280, 40)]

    assert min(it.face_score for it in engine().embed([view(EILEEN, 24), view(GRACE, 24)])) > 0.9
    assert max(it.face_score for it in engine().embed(patches)) < 0.5
