"""Non-maximum suppression (NMS): reduces overlapping candidates to one box for each face."""

import cv2
import numpy as np

from facesr.core import boxes
from facesr.core.boxes import Detections

_SAME_FACE_IOU = 0.35
_MAX_CANDIDATES = 20_000
_ROWS_AT_ONCE = 64
"""Bounds the memory that comparing each box with each takes."""


def nms(found: Detections) -> Detections:
    """One box a face: the best-scoring one, moved to the weighted mean of those that agree."""
    found = found[np.argsort(-found.score, kind="stable")[:_MAX_CANDIDATES]]
    if len(found) < 2:
        return found
    corners_and_sides = np.hstack([found.xyxy[:, :2], boxes.extent(found.xyxy)])
    best = found[
        np.asarray(cv2.dnn.NMSBoxes(corners_and_sides.tolist(), found.score.tolist(), 0, _SAME_FACE_IOU))
    ]
    xyxy = best.xyxy.copy()
    for start in range(0, len(best), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        votes = (boxes.iou(best.xyxy[rows], found.xyxy) > 0.6) * found.score**2
        xyxy[rows] = votes @ found.xyxy / votes.sum(axis=1, keepdims=True)
    return Detections(xyxy, best.score, best.landmarks)


def drop_nested(found: Detections) -> Detections:
    """Drop a box that lies within, or around, a better one of the same face at another size."""
    if len(found) < 2:
        return found
    area = boxes.area(found.xyxy)
    dropped = np.zeros(len(found), bool)
    for start in range(0, len(found), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        smaller, larger = np.minimum(area[rows, None], area), np.maximum(area[rows, None], area)
        nested = (boxes.intersection(found.xyxy[rows], found.xyxy) > 0.8 * smaller) & (larger < 9 * smaller)
        for row, better in zip(*np.tril(nested, start - 1).nonzero(), strict=True):
            dropped[start + row] |= not dropped[better]
    return found[~dropped]
