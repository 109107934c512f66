"""Finds sharp, large faces in videos and stills: the truth that bursts are made from."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path

import cv2
import numpy as np

from facesr.core import boxes
from facesr.core.arrays import Floats, Pixels
from facesr.core.errors import InputError
from facesr.core.settings import Settings
from facesr.research.evaluation.image_metrics import ssim
from facesr.research.training.data.labelled import TEACHER_SURE, FindFaces
from facesr.video.container import Video
from facesr.video.stills import is_still, read_still

WINDOW = 16
"""Consecutive frames in a portrait from video."""
MIN_FACE_PX = 72
_MAX_FACE_PX = 272
_MAX_WINDOWS = 10
_CONTEXT = 2.2
_UNBROKEN = 0.8
"""The least correlation of a face with itself one frame later."""
_LABEL_PX, _ALIKE_SSIM = 64, 0.7


@dataclass(frozen=True)
class Portrait:
    frames: Sequence[Pixels]
    """`WINDOW` frames cut with one fixed box, or a single still."""
    face: Floats
    """The face's box in the middle frame."""

    def square(self, margin: float, side_px: int, frame: int | None = None) -> Pixels:
        """The face's box in one frame, by default the middle one, widened by `margin`."""
        picture = self.frames[len(self.frames) // 2 if frame is None else frame]
        reach_px = round(float(boxes.extent(self.face).max()) * margin)
        cut = cv2.getRectSubPix(picture, (reach_px, reach_px), boxes.centre(self.face).tolist())
        return cv2.resize(cut, (side_px, side_px), interpolation=cv2.INTER_AREA)


def find_portraits(path: Path, find_faces: FindFaces) -> list[Portrait]:
    """A file that cannot be read is left out, with a warning."""
    try:
        return list(_in_file(path, find_faces))
    except InputError as error:
        logging.getLogger(__name__).warning("left out %s", error)
        return []


def _in_file(path: Path, find_faces: FindFaces) -> Iterator[Portrait]:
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
        portrait = Portrait(cut, (face - [left, top, left, top]) * scale)
        if not _is_broken(portrait):
            yield portrait


def _is_broken(portrait: Portrait) -> bool:
    """By a cut, or by someone else who takes the face's place."""
    views = [portrait.square(1.2, 16, frame).ravel() for frame in range(len(portrait.frames))]
    return any(not np.corrcoef(one, other)[0, 1] >= _UNBROKEN for one, other in pairwise(views))


def filtered_as_in_the_paper(portraits: list[Portrait], find_faces: FindFaces) -> list[Portrait]:
    """MLFDB's filters: a face in each frame at the label's size, and no label much like another."""
    kept: list[Portrait] = []
    for portrait in portraits:
        label = portrait.square(1, _LABEL_PX)
        if any(ssim(label, other.square(1, _LABEL_PX)) > _ALIKE_SSIM for other in kept):
            continue
        views = (portrait.square(1.5, _LABEL_PX * 3 // 2, frame) for frame in range(len(portrait.frames)))
        if all((find_faces(view).score >= TEACHER_SURE).any() for view in views):
            kept.append(portrait)
    return kept
