"""Non-maximum suppression (NMS): reduces overlapping candidates to one box for each face."""

import cv2
import numpy as np

from facesr.core import boxes
from facesr.core.boxes import Detections
from facesr.detection.settings import NMS, NmsSettings

_ROWS_AT_ONCE = 64
"""Boxes are compared in blocks of this many, which bounds the memory and changes no result."""


def nms(found: Detections, settings: NmsSettings = NMS) -> Detections:
    """Keep the best box of each face, and move it to the weighted mean of those that agree (box voting)."""
    found = found[np.argsort(-found.score, kind="stable")[: settings.max_candidates]]
    if len(found) < 2:
        return found
    corners_and_sides = np.hstack([found.xyxy[:, :2], boxes.extent(found.xyxy)])
    kept = cv2.dnn.NMSBoxes(corners_and_sides.tolist(), found.score.tolist(), 0, settings.iou_threshold)
    best = found[np.asarray(kept)]
    xyxy = best.xyxy.copy()
    for start in range(0, len(best), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        votes = (boxes.iou(best.xyxy[rows], found.xyxy) > settings.voting_iou) * found.score**2
        xyxy[rows] = votes @ found.xyxy / votes.sum(axis=1, keepdims=True)
    return Detections(xyxy, best.score, best.landmarks)


def drop_nested(found: Detections, settings: NmsSettings = NMS) -> Detections:
    """Drop a box that lies within, or around, a better one of the same face at another size."""
    if len(found) < 2:
        return found
    area = boxes.area(found.xyxy)
    dropped = np.zeros(len(found), bool)
    for start in range(0, len(found), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        smaller, larger = np.minimum(area[rows, None], area), np.maximum(area[rows, None], area)
        nested = boxes.intersection(found.xyxy[rows], found.xyxy) > settings.nested_share * smaller
        nested &= larger < settings.nested_max_area_ratio * smaller
        for row, better in zip(*np.tril(nested, start - 1).nonzero(), strict=True):
            dropped[start + row] |= not dropped[better]
    return found[~dropped]
