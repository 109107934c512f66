"""Cuts a sharp clip of someone talking into references and a video call, as the RTFVE paper does."""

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


@dataclass(frozen=True)
class CallSettings:
    reference_frames: tuple[int, ...] = (0, 8, 16)
    """These frames of the clip become the references."""
    first_frame: int = 28
    """The call starts here. The gap keeps a reference from being a near copy of its frames."""
    max_frames: int = 40
    min_frames: int = 12
    """The call has between `min_frames` and `max_frames` frames."""
    min_face_px: float = 80
    """A clip whose largest face is smaller is left out."""
    context: float = 2
    """The crop's side is this many times the face's size."""


CALLS = CallSettings()


@dataclass(frozen=True)
class Call:
    """Sharp references, and the later frames of the same crop, of the shape (n, height, width, 3)."""

    references: list[Pixels]
    frames: Pixels


def largest_face(
    rgb: Pixels, find_faces: Callable[[Pixels], Detections], min_score: float = 0.6, search_px: float = 200
) -> Floats | None:
    """Return the box of the largest face that reaches `min_score`, or None.

    To save time, the picture is searched with its shorter side shrunk to `search_px`.
    """
    shrink = max(1.0, min(rgb.shape[:2]) / search_px)
    found = find_faces(cv2.resize(rgb, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA))
    confident = found.xyxy[found.score >= min_score] * shrink
    return confident[boxes.area(confident).argmax()] if len(confident) else None


def read_call(
    path: Path, find_faces: Callable[[Pixels], Detections], face_px: float, settings: CallSettings = CALLS
) -> Call | None:
    """Crop the clip around its largest face, and shrink that face to `face_px` if it is larger.

    Return None if the clip is too short, or has no face that is large enough.
    """
    first = settings.first_frame
    with closing(Video(path, path.name, Settings()).frames()) as frames:
        pictures = [frame.picture for frame in islice(frames, first + settings.max_frames)]
    if len(pictures) < first + settings.min_frames:
        return None
    face = largest_face(pictures[first].whole_rgb(), find_faces)
    if face is None or boxes.size(face) < settings.min_face_px:
        return None
    limit = (pictures[0].width, pictures[0].height) * 2
    roi = np.clip(boxes.around(boxes.centre(face), settings.context * boxes.size(face)), 0, limit).astype(int)
    sides = (boxes.extent(roi) * min(1.0, face_px / float(boxes.size(face))) // 8 * 8).astype(int).tolist()
    if face_px >= boxes.size(face):
        roi[2:] = roi[:2] + sides

    def crop(index: int) -> Pixels:
        return cv2.resize(pictures[index].rgb(*roi.tolist()), sides, interpolation=cv2.INTER_AREA)

    references = [crop(index) for index in settings.reference_frames]
    return Call(references, np.stack([crop(index) for index in range(first, len(pictures))]))
