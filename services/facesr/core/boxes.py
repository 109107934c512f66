"""Box geometry, and the one array-backed `Detections` type that every stage speaks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facesr.core.arrays import Floats, Indices


def centre(xyxy: Floats) -> Floats:
    return (xyxy[..., :2] + xyxy[..., 2:]) / 2


def extent(xyxy: Floats) -> Floats:
    """Return the width and height."""
    return xyxy[..., 2:] - xyxy[..., :2]


def area(xyxy: Floats) -> Floats:
    sides = extent(xyxy)
    return sides[..., 0] * sides[..., 1]


def size(xyxy: Floats) -> Floats:
    """Return the side of a square of the same area."""
    return np.sqrt(area(xyxy))


def around(middle: Floats, sides: Floats | float) -> Floats:
    return np.concatenate([middle - sides / 2, middle + sides / 2], axis=-1)


def intersection(first: Floats, second: Floats) -> Floats:
    """Return the area that each pair shares: (n, 4) and (m, 4) give (n, m)."""
    left, top, right, bottom = first.T[..., None]
    across = np.minimum(right, second[:, 2]) - np.maximum(left, second[:, 0])
    down = np.minimum(bottom, second[:, 3]) - np.maximum(top, second[:, 1])
    return np.asarray(np.maximum(across, 0) * np.maximum(down, 0))


def iou(first: Floats, second: Floats) -> Floats:
    """Return each pair's intersection over union (IoU): (n, 4) and (m, 4) give (n, m)."""
    shared = intersection(first, second)
    return np.asarray(shared / np.maximum(area(first)[:, None] + area(second) - shared, 1e-9))


@dataclass(frozen=True)
class Detections:
    """Faces in one picture."""

    xyxy: Floats
    """(n, 4) boxes."""
    score: Floats
    """(n,) confidence in 0..1."""
    landmarks: Floats
    """(n, 5, 2): the eyes, the nose and the mouth corners, each pair from the picture's left."""

    @classmethod
    def empty(cls) -> Detections:
        return cls(np.zeros((0, 4)), np.zeros(0), np.zeros((0, 5, 2)))

    @classmethod
    def join(cls, parts: Sequence[Detections]) -> Detections:
        parts = parts or [cls.empty()]
        return cls(
            np.concatenate([part.xyxy for part in parts]),
            np.concatenate([part.score for part in parts]),
            np.concatenate([part.landmarks for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.score)

    def __getitem__(self, chosen: Indices) -> Detections:
        return Detections(self.xyxy[chosen], self.score[chosen], self.landmarks[chosen])

    def moved(self, scale: Floats | float = 1.0, shift: Floats | float = 0.0) -> Detections:
        """Return the same faces after scaling, then shifting, the picture."""
        corners = self.xyxy.reshape(-1, 2, 2) * scale + shift
        return Detections(corners.reshape(-1, 4), self.score, self.landmarks * scale + shift)


def pair_iou(first: Floats, second: Floats) -> float:
    """Return the intersection over union of two single boxes."""
    return float(iou(first[None], second[None])[0, 0])
