"""FDDB's discrete score (Jain and Learned-Miller, 2010) on folds 9 and 10."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from facesr.core import boxes
from facesr.core.arrays import Floats, Pixels
from facesr.core.boxes import Detections
from facesr.research.evaluation.splits import FDDB_TEST_FOLDS
from facesr.video.stills import read_still

_FALSE_ALARMS = (20, 200)
"""In two folds, as the usual 100 and 1,000 are in all ten."""
_GRID = 64


def read_ellipses(folds: Path) -> Iterator[tuple[str, Floats]]:
    """Each picture's name, and a row a face: the two radii, the first one's angle, and the centre."""
    for fold in FDDB_TEST_FOLDS:
        lines = iter((folds / f"FDDB-fold-{fold}-ellipseList.txt").read_text().splitlines())
        for name in lines:
            yield name, np.array([next(lines).split()[:5] for _ in range(int(next(lines)))], float)


def overlap(box: Floats, ellipse: Floats) -> float:
    """Intersection over union, from the share of a grid over the box that lies in the ellipse."""
    major, minor, angle, *middle = ellipse
    steps = (np.arange(_GRID) + 0.5) / _GRID
    x, y = np.meshgrid(*(box[:2, None] + boxes.extent(box)[:, None] * steps - np.array(middle)[:, None]))
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    shared = boxes.area(box) * np.mean((along / major) ** 2 + (across / minor) ** 2 <= 1)
    return float(shared / (boxes.area(box) + np.pi * major * minor - shared))


def score_detector(
    images: Path, truths: Iterable[tuple[str, Floats]], find_faces: Callable[[Pixels], Detections]
) -> dict[str, float]:
    """The share of faces found, at each number of false alarms."""
    judged, faces = [], 0
    for name, ellipses in truths:
        found, free = find_faces(read_still(images / f"{name}.jpg").rgb), list(ellipses)
        faces += len(free)
        for row in np.argsort(-found.score):
            fits = [overlap(found.xyxy[row], ellipse) for ellipse in free]
            judged.append((found.score[row], hit := max(fits, default=0) > 0.5))
            if hit:
                del free[int(np.argmax(fits))]
    hits = np.array([hit for _, hit in sorted(judged, key=lambda pair: -pair[0])], bool)
    return {
        f"found at {limit} false": round(float(hits[np.cumsum(~hits) <= limit].sum() / faces), 3)
        for limit in _FALSE_ALARMS
    }
