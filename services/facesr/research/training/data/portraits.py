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
from facesr.research.training.data.labelled import LABELS, FindFaces
from facesr.video.container import Video
from facesr.video.stills import is_still, read_still

WINDOW = 16
"""A portrait from video has this many consecutive frames."""


@dataclass(frozen=True)
class PortraitSettings:
    min_face_px: int = 72
    max_face_px: int = 272
    """A larger face is shrunk to this size."""
    max_windows: int = 10
    """Only this many windows are read from the start of a video."""
    context: float = 2.2
    """A portrait's side is this many times its face's size."""
    min_correlation: float = 0.8
    """A face that correlates less than this with itself one frame later has a cut in it."""
    label_px: int = 64
    duplicate_ssim: float = 0.7
    """MLFDB drops a label whose SSIM to another from its file is over this."""


PORTRAITS = PortraitSettings()


@dataclass(frozen=True)
class Portrait:
    frames: Sequence[Pixels]
    """They are `WINDOW` frames cropped with one fixed box, or a single still."""
    face: Floats
    """The face's box in the middle frame."""

    def square(self, margin: float, side_px: int, frame: int | None = None) -> Pixels:
        """Return the face's box in one frame, by default the middle one, widened by `margin`."""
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
        for _ in range(PORTRAITS.max_windows):
            window = [frame.picture.whole_rgb() for frame in islice(frames, WINDOW)]
            if len(window) == WINDOW:
                yield from _portraits(window, find_faces)


def _portraits(frames: list[Pixels], find_faces: FindFaces) -> Iterator[Portrait]:
    middle = frames[len(frames) // 2]
    # The faces wanted are large, so half the size finds them in a quarter of the time.
    found = find_faces(cv2.resize(middle, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)).moved(2.0)
    for face in found.xyxy[
        (found.score >= LABELS.sure_score) & (boxes.size(found.xyxy) >= PORTRAITS.min_face_px)
    ]:
        region = boxes.around(boxes.centre(face), PORTRAITS.context * boxes.size(face))
        left, top, right, bottom = np.maximum(region, 0).astype(int)
        scale = min(1.0, PORTRAITS.max_face_px / float(boxes.size(face)))
        cut = [
            cv2.resize(frame[top:bottom, left:right], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            for frame in frames
        ]
        portrait = Portrait(cut, (face - [left, top, left, top]) * scale)
        if not _has_cut(portrait):
            yield portrait


def _has_cut(portrait: Portrait) -> bool:
    """Tell whether the video cuts, or someone else takes the face's place."""
    views = [portrait.square(1.2, 16, frame).ravel() for frame in range(len(portrait.frames))]
    return any(
        not np.corrcoef(one, other)[0, 1] >= PORTRAITS.min_correlation for one, other in pairwise(views)
    )


def filtered_as_in_the_paper(portraits: list[Portrait], find_faces: FindFaces) -> list[Portrait]:
    """Apply MLFDB's filters: each frame shows a face at the label's size, and no two labels are alike."""
    kept: list[Portrait] = []
    for portrait in portraits:
        label = portrait.square(1, PORTRAITS.label_px)
        if any(ssim(label, other.square(1, PORTRAITS.label_px)) > PORTRAITS.duplicate_ssim for other in kept):
            continue
        views = (
            portrait.square(1.5, PORTRAITS.label_px * 3 // 2, frame) for frame in range(len(portrait.frames))
        )
        if all((find_faces(view).score >= LABELS.sure_score).any() for view in views):
            kept.append(portrait)
    return kept
