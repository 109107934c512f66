"""EfficientSRFace's square anchors and the coding of its output, for training and inference alike."""

from functools import lru_cache

import numpy as np

from facesr.core import boxes
from facesr.core.arrays import Floats
from facesr.core.boxes import Detections

LEVELS = ((4, 16), (8, 32), (16, 64), (32, 128), (32, 256), (32, 512))
"""Each level's stride and its anchors' side, in pixels. A network may stop short of the last ones."""
CHANNELS = 15
"""Per anchor: a score logit, the centre (2), the log size (2) and five landmarks (10)."""


@lru_cache(maxsize=16)
def anchor_grid(height: int, width: int) -> Floats:
    """Return (anchors, 3): centre x, centre y and side, in the order of the network's output."""
    levels = []
    for stride, side in LEVELS:
        y, x = (np.mgrid[: height // stride, : width // stride].reshape(2, -1) + 0.5) * stride
        levels.append(np.stack([x, y, np.full_like(x, side)], axis=1))
    return np.concatenate(levels).astype(np.float32)


def anchor_count(height: int, width: int, levels: int) -> int:
    return sum((height // stride) * (width // stride) for stride, _ in LEVELS[:levels])


def encode(xyxy: Floats, landmarks: Floats, anchors: Floats) -> Floats:
    """Return the (n, 14) regression targets of n faces, each against its own anchor."""
    middle, side = anchors[:, :2], anchors[:, 2:]
    points = (landmarks - middle[:, None]) / side[:, None]
    shift = (boxes.centre(xyxy) - middle) / side
    return np.hstack([shift, np.log(boxes.extent(xyxy) / side), points.reshape(-1, 10)])


def decode(predictions: Floats, height: int, width: int, min_score: float) -> Detections:
    """Decode every anchor of one picture's (anchors, 15) output that scores above `min_score`."""
    with np.errstate(divide="ignore"):
        chosen = np.flatnonzero(predictions[:, 0] > np.log(min_score) - np.log1p(-min_score))
    rows, anchors = predictions[chosen].astype(np.float64), anchor_grid(height, width)[chosen]
    middle, side = anchors[:, :2], anchors[:, 2:]
    return Detections(
        boxes.around(middle + rows[:, 1:3] * side, np.exp(rows[:, 3:5]) * side),
        1 / (1 + np.exp(-rows[:, 0])),
        middle[:, None] + rows[:, 5:].reshape(-1, 5, 2) * side[:, None],
    )
