"""The measures themselves, on cases small enough to work out by hand."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from facesr.boxes import Detections
from facesr.evaluation.scenes import Sighting, score_scene
from facesr.evaluation.wider import Truth, average_precision

LEFT, RIGHT, THIRD, NOWHERE = ([x, 0, x + 20, 20] for x in (0, 100, 200, 300))


def test_average_precision_follows_the_wider_protocol():
    truth = Truth(Path(), np.array([LEFT, RIGHT, THIRD], float), {"hard": np.array([True, True, False])})
    # In order: a hit, a face that does not count, a repeat, a false alarm, a hit.
    xyxy = np.array([LEFT, THIRD, LEFT, NOWHERE, RIGHT], float)
    found = Detections(xyxy, np.array([0.9, 0.8, 0.7, 0.6, 0.5]), np.zeros((5, 5, 2)))

    assert average_precision([(truth, found)], "hard") == pytest.approx((1 + 2 / 4) / 2)


def test_a_scene_counts_mixes_repeats_and_stills_of_nothing():
    def still(*frames):
        return SimpleNamespace(frames=[SimpleNamespace(index=index, box=box) for index, box in frames])

    apart = [Sighting("a", LEFT, 0), Sighting("b", RIGHT, 0)]
    truth = {0: apart, 1: apart, 2: [Sighting("a", LEFT, 0.8), Sighting("b", [4, 0, 24, 20], 0)]}
    faces = [
        still((0, LEFT)),
        still((1, LEFT)),
        still((0, LEFT), (1, RIGHT)),
        still((2, LEFT)),
        still((0, NOWHERE)),
    ]

    assert dict(score_scene(faces, truth)) == {
        "people": 2,
        "found": 1,
        "stills": 5,
        "mixed": 2,
        "no_face": 1,
        "repeats": 1,
    }
