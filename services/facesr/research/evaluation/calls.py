"""Cuts a sharp clip of someone talking as the RTFVE paper does: references first, the call after a gap."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from facesr.core import boxes
from facesr.core.arrays import Floats, Pixels
from facesr.core.boxes import Detections
from facesr.core.settings import Settings
from facesr.video.container import Video

_REFERENCE_FRAMES = (0, 8, 16)
_FIRST_FRAME, _FRAMES = 28, 40
_LEAST_FRAMES = 12
_LEAST_FACE_PX = 80
_CONTEXT = 2


@dataclass(frozen=True)
class Call:
    references: list[Pixels]
    frames: Pixels


def largest_face(rgb: Pixels, find_faces: Callable[[Pixels], Detections]) -> Floats | None:
    shrink = max(1.0, min(rgb.shape[:2]) / 200)
    found = find_faces(cv2.resize(rgb, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA))
    sure = found.xyxy[found.score >= 0.6] * shrink
    return sure[boxes.area(sure).argmax()] if len(sure) else None


def read_call(path: Path, find_faces: Callable[[Pixels], Detections], face_px: float) -> Call | None:
    """The largest face and its surroundings, shrunk to `face_px` if larger. None if there is too little."""
    with closing(Video(path, path.name, Settings()).frames()) as frames:
        pictures = [frame.picture for frame in islice(frames, _FIRST_FRAME + _FRAMES)]
    if len(pictures) < _FIRST_FRAME + _LEAST_FRAMES:
        return None
    face = largest_face(pictures[_FIRST_FRAME].whole_rgb(), find_faces)
    if face is None or boxes.size(face) < _LEAST_FACE_PX:
        return None
    limit = (pictures[0].width, pictures[0].height) * 2
    region = np.clip(boxes.around(boxes.centre(face), _CONTEXT * boxes.size(face)), 0, limit).astype(int)
    sides = (boxes.extent(region) * min(1.0, face_px / float(boxes.size(face))) // 8 * 8).astype(int).tolist()
    if face_px >= boxes.size(face):
        region[2:] = region[:2] + sides

    def cut(index: int) -> Pixels:
        return cv2.resize(pictures[index].rgb(*region.tolist()), sides, interpolation=cv2.INTER_AREA)

    return Call(
        [cut(i) for i in _REFERENCE_FRAMES], np.stack([cut(i) for i in range(_FIRST_FRAME, len(pictures))])
    )
