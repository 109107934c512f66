"""Cuts a recorded face's burst from the source's frames again."""

from collections.abc import Iterable

import numpy as np

from facesr.cases.manifest import FaceRecord
from facesr.core.bursts import Burst, FaceCrop
from facesr.core.errors import InputError
from facesr.core.frames import Frame


def recorded_burst(face: FaceRecord, frames: Iterable[Frame]) -> Burst:
    """The face's views, cut again from frames among which are its own."""
    views = [view for frame in frames for view in recorded_crops(face, frame)]
    return burst_of(face, views)


def recorded_crops(face: FaceRecord, frame: Frame) -> list[FaceCrop]:
    """One, if the face was made from this frame."""
    here = [it for it in face.frames if (it.index, it.field) == (frame.time.index, frame.time.field)]
    for left, _, right, _ in (recorded.crop for recorded in here):
        if right - left > 4 * max(frame.picture.width, frame.picture.height):
            raise InputError(
                f"face {face.id}: the crop of frame {frame.time.index} is not one that facesr makes"
            )
    return [FaceCrop.cut(frame, np.array(it.box), it.crop, face.score) for it in here]


def burst_of(face: FaceRecord, views: list[FaceCrop]) -> Burst:
    if len(views) != len(face.frames):
        raise InputError(f"face {face.id}: the source does not have all of its frames")
    return Burst(tuple(sorted(views, key=lambda view: view.time.index != face.anchor)))
