"""Computes FDDB's discrete score (Jain and Learned-Miller, 2010) on folds 9 and 10."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from facesr.core import boxes
from facesr.core.arrays import Floats, Pixels
from facesr.core.boxes import Detections
from facesr.research.evaluation.splits import FDDB_TEST_FOLDS
from facesr.video.stills import read_still


def read_ellipses(folds: Path) -> Iterator[tuple[str, Floats]]:
    """Yield each picture's name and ellipses. A row holds two radii, the first one's angle, x and y."""
    for fold in FDDB_TEST_FOLDS:
        lines = iter((folds / f"FDDB-fold-{fold}-ellipseList.txt").read_text().splitlines())
        for name in lines:
            yield name, np.array([next(lines).split()[:5] for _ in range(int(next(lines)))], float)


def overlap(box: Floats, ellipse: Floats, grid: int = 64) -> float:
    """Return the IoU of a box and an ellipse, by sampling the box at `grid` by `grid` points."""
    major, minor, angle, *centre = ellipse
    steps = (np.arange(grid) + 0.5) / grid
    x, y = np.meshgrid(*(box[:2, None] + boxes.extent(box)[:, None] * steps - np.array(centre)[:, None]))
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    shared = boxes.area(box) * np.mean((along / major) ** 2 + (across / minor) ** 2 <= 1)
    return float(shared / (boxes.area(box) + np.pi * major * minor - shared))


def score_detector(
    images: Path,
    truths: Iterable[tuple[str, Floats]],
    find_faces: Callable[[Pixels], Detections],
    false_positives: Iterable[int] = (20, 200),
) -> dict[str, float]:
    """Return the recall at each number of `false_positives`.

    On two folds, the defaults correspond to the usual 100 and 1,000 on all ten.
    """
    outcomes, faces = [], 0
    for name, ellipses in truths:
        found, unmatched = find_faces(read_still(images / f"{name}.jpg").rgb), list(ellipses)
        faces += len(unmatched)
        for row in np.argsort(-found.score):
            ious = [overlap(found.xyxy[row], ellipse) for ellipse in unmatched]
            outcomes.append((found.score[row], hit := max(ious, default=0) > 0.5))
            if hit:
                del unmatched[int(np.argmax(ious))]
    hits = np.array([hit for _, hit in sorted(outcomes, key=lambda pair: -pair[0])], bool)
    return {
        f"found at {limit} false": round(float(hits[np.cumsum(~hits) <= limit].sum() / faces), 3)
        for limit in false_positives
    }
