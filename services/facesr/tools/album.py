"""Chooses one track's references, and keeps their features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facesr import boxes
from facesr.arrays import Floats, Pixels
from facesr.media.picture import Picture
from facesr.models.runtime import Runtime
from facesr.stages import quality
from facesr.stages.appearance import Head
from facesr.stages.tracker import SAME_HEAD
from facesr.tools.references import MAX_REFERENCES, reference_at

_SIZE_STEP = 1.12
"""References are scaled and described anew when the face has grown or shrunk by this much."""
_CLEARLY_BETTER = 1.03


@dataclass(frozen=True)
class Photo:
    picture: Picture
    face: Floats
    head: Head
    detail: float

    @classmethod
    def of(cls, picture: Picture, face: Floats) -> "Photo":
        detail = quality.detail(picture.rgb(*np.rint(face).astype(int).tolist()))
        return cls(picture, face, Head(picture, face), detail)


class Album:
    """The given photos that look like this face, or else its own sharpest views so far."""

    def __init__(self, given: Sequence[Photo], describe: Runtime) -> None:
        self._given, self._describe = given, describe
        self._photos: list[Photo] = []
        self.is_given = False
        self._ready: tuple[float, Pixels, Floats] | None = None

    def consider(self, view: Photo) -> None:
        if self.is_given:
            return
        # One person's references must never lend detail to another's face.
        if alike := [photo for photo in self._given if photo.head.likeness(view.head) >= SAME_HEAD]:
            self._photos, self.is_given = alike[:MAX_REFERENCES], True
        elif len(self._photos) < MAX_REFERENCES or view.detail > self._photos[-1].detail * _CLEARLY_BETTER:
            self._photos = sorted([*self._photos, view], key=lambda photo: -photo.detail)[:MAX_REFERENCES]
        else:
            return
        self._ready = None

    def references(self, face: Floats) -> tuple[Pixels, Floats]:
        """At about the face's size, with their features."""
        size_px = float(boxes.size(face))
        if not self._ready or not 1 / _SIZE_STEP < size_px / self._ready[0] < _SIZE_STEP:
            scaled = np.stack([reference_at(photo.picture, photo.face, size_px) for photo in self._photos])
            self._ready = size_px, scaled, self._describe({"references": scaled})
        return self._ready[1:]
