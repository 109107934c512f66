"""Cuts a recorded face's burst from the source's frames again."""

from collections.abc import Iterable

import numpy as np

from facesr.cases.manifest import FaceRecord
from facesr.core.bursts import Burst, FaceCrop
from facesr.core.errors import InputError
from facesr.core.frames import Frame


def recorded_burst(face: FaceRecord, frames: Iterable[Frame]) -> Burst:
    """Return the face's burst. `frames` must include the face's own."""
    return burst_of(face, [crop for frame in frames for crop in recorded_crops(face, frame)])


def recorded_crops(face: FaceRecord, frame: Frame, max_side_in_frames: float = 4) -> list[FaceCrop]:
    """Return the face's crop of this frame, if it has one.

    A manifest is only data, so a crop that is many times as large as the frame is refused.
    """
    records = [it for it in face.frames if (it.index, it.field) == (frame.time.index, frame.time.field)]
    for left, _, right, _ in (record.crop for record in records):
        if right - left > max_side_in_frames * max(frame.picture.width, frame.picture.height):
            raise InputError(
                f"face {face.id}: the crop of frame {frame.time.index} is not one that facesr makes"
            )
    return [FaceCrop.cut(frame, np.array(record.box), record.crop, face.score) for record in records]


def burst_of(face: FaceRecord, crops: list[FaceCrop]) -> Burst:
    """Return the face's crops with the anchor first. Raises `InputError` if any is missing."""
    if len(crops) != len(face.frames):
        raise InputError(f"face {face.id}: the source does not have all of its frames")
    return Burst(tuple(sorted(crops, key=lambda crop: crop.time.index != face.anchor)))
