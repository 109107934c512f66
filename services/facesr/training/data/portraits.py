"""Finds sharp, large faces in videos and stills: the truth that bursts are made from."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from facesr import boxes
from facesr.arrays import Floats, Pixels
from facesr.media.stills import is_still, read_still
from facesr.media.video import Video
from facesr.settings import Settings
from facesr.training.data.labelled import TEACHER_SURE, FindFaces

WINDOW = 16
"""Consecutive frames in a portrait from video."""
MIN_FACE_PX = 72
_MAX_FACE_PX = 224
_MAX_WINDOWS = 10
_CONTEXT = 2.2


@dataclass(frozen=True)
class Portrait:
    frames: Sequence[Pixels]
    """`WINDOW` frames cut with one fixed box, or a single still."""
    face: Floats
    """The face's box in the middle frame."""


def find_portraits(path: Path, find_faces: FindFaces) -> Iterator[Portrait]:
    if is_still(path):
        yield from _portraits([read_still(path).rgb], find_faces)
        return
    with closing(Video(path, path.name, Settings()).frames()) as frames:
        for _ in range(_MAX_WINDOWS):
            window = [frame.picture.whole_rgb() for frame in islice(frames, WINDOW)]
            if len(window) == WINDOW:
                yield from _portraits(window, find_faces)


def _portraits(frames: list[Pixels], find_faces: FindFaces) -> Iterator[Portrait]:
    middle = frames[len(frames) // 2]
    # The faces wanted are large, so half the size finds them in a quarter of the time.
    found = find_faces(cv2.resize(middle, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)).moved(2.0)
    for face in found.xyxy[(found.score >= TEACHER_SURE) & (boxes.size(found.xyxy) >= MIN_FACE_PX)]:
        region = boxes.around(boxes.centre(face), _CONTEXT * boxes.size(face))
        left, top, right, bottom = np.maximum(region, 0).astype(int)
        scale = min(1.0, _MAX_FACE_PX / float(boxes.size(face)))
        cut = [
            cv2.resize(frame[top:bottom, left:right], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            for frame in frames
        ]
        yield Portrait(cut, (face - [left, top, left, top]) * scale)
