"""Chooses one track's references, and keeps their features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facesr.core import boxes
from facesr.core.arrays import Floats, Pixels
from facesr.core.frames import Picture
from facesr.enhancement.references import MAX_REFERENCES, reference_at
from facesr.models.runtime import Runtime
from facesr.restoration import quality
from facesr.tracking.appearance import AppearancePatch
from facesr.tracking.tracker import SAME_HEAD

_SIZE_STEP = 1.12
"""References are scaled and described anew when the face has grown or shrunk by this much."""
_CLEARLY_BETTER = 1.03


@dataclass(frozen=True)
class Photo:
    picture: Picture
    face: Floats
    head: AppearancePatch
    detail: float

    @classmethod
    def of(cls, picture: Picture, face: Floats) -> Photo:
        detail = quality.detail(picture.rgb(*np.rint(face).astype(int).tolist()))
        return cls(picture, face, AppearancePatch(picture, face), detail)


class ReferenceBank:
    """The given photos that look like this face, or else its own sharpest views so far."""

    def __init__(self, given: Sequence[Photo], describe: Runtime) -> None:
        self._given, self._describe = given, describe
        self._photos: list[Photo] = []
        self.is_given = False
        self._ready: tuple[Floats, Pixels, Floats] | None = None

    def consider(self, view: Photo) -> None:
        if self.is_given:
            return
        # One person's references must never lend detail to another's face.
        ranked = sorted(((it.head.likeness(view.head), it) for it in self._given), key=lambda pair: -pair[0])
        if alike := [photo for likeness, photo in ranked if likeness >= SAME_HEAD]:
            self._photos, self.is_given = alike[:MAX_REFERENCES], True
        elif len(self._photos) < MAX_REFERENCES or view.detail > self._photos[-1].detail * _CLEARLY_BETTER:
            self._photos = sorted([*self._photos, view], key=lambda photo: -photo.detail)[:MAX_REFERENCES]
        else:
            return
        self._ready = None

    def aids(self, face: Floats) -> tuple[Floats, Pixels, Floats]:
        """The box to mend, with references at its size and their features.

        Its sides change seldom, because each new shape costs the runtime as much as two frames.
        """
        sides = boxes.extent(face)
        if not self._ready or abs(np.log(sides / self._ready[0])).max() > np.log(_SIZE_STEP):
            size_px = float(boxes.size(face))
            scaled = np.stack([reference_at(photo.picture, photo.face, size_px) for photo in self._photos])
            self._ready = sides, scaled, self._describe({"references": scaled})
        return boxes.around(boxes.centre(face), self._ready[0]), *self._ready[1:]
