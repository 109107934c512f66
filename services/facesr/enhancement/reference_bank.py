"""Chooses one track's references, and caches their features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facesr.core import boxes
from facesr.core.arrays import Floats, Pixels
from facesr.core.frames import Picture
from facesr.enhancement.references import crop_reference
from facesr.enhancement.settings import ENHANCEMENT, EnhancementSettings
from facesr.models.runtime import Runtime
from facesr.restoration import quality
from facesr.tracking.appearance import AppearancePatch
from facesr.tracking.settings import LINK


@dataclass(frozen=True)
class Photo:
    """A picture of a face that may serve as a reference."""

    picture: Picture
    face: Floats
    appearance: AppearancePatch
    sharpness: float

    @classmethod
    def of(cls, picture: Picture, face: Floats) -> Photo:
        sharpness = quality.detail(picture.rgb(*np.rint(face).astype(int).tolist()))
        return cls(picture, face, AppearancePatch.cut(picture, face), sharpness)


@dataclass(frozen=True)
class _Encoded:
    """References at the scale of a face whose box has these sides, and their features."""

    sides_px: Floats
    references: Pixels
    features: Floats


class ReferenceBank:
    """Holds the user's photos that look like this track's face, or else its own sharpest frames so far."""

    def __init__(
        self, given: Sequence[Photo], encode: Runtime, settings: EnhancementSettings = ENHANCEMENT
    ) -> None:
        self._given, self._encode, self._settings = given, encode, settings
        self._photos: list[Photo] = []
        self._encoded: _Encoded | None = None
        self.is_given = False
        """Whether the references are photos that the user gave."""

    def update(self, seen: Photo) -> None:
        """Choose the references again, after a detection of the track's face."""
        if self.is_given:
            return
        limit, ratio = self._settings.max_references, self._settings.min_sharpness_ratio
        if matching := self._matching(seen):
            self._photos, self.is_given = matching[:limit], True
        elif len(self._photos) < limit or seen.sharpness > self._photos[-1].sharpness * ratio:
            self._photos = sorted([*self._photos, seen], key=lambda photo: -photo.sharpness)[:limit]
        else:
            return
        self._encoded = None

    def inputs_for(self, face: Floats) -> tuple[Floats, Pixels, Floats]:
        """Return the box to enhance, the references at its scale, and their features.

        The box's sides change seldom, because each new shape costs the runtime as much as two frames.
        """
        sides_px, encoded = boxes.extent(face), self._encoded
        tolerance = np.log(self._settings.rescale_ratio)
        if not encoded or abs(np.log(sides_px / encoded.sides_px)).max() > tolerance:
            size_px = float(boxes.size(face))
            crops = np.stack(
                [crop_reference(photo.picture, photo.face, size_px, self._settings) for photo in self._photos]
            )
            encoded = self._encoded = _Encoded(sides_px, crops, self._encode({"references": crops}))
        return boxes.around(boxes.centre(face), encoded.sides_px), encoded.references, encoded.features

    def _matching(self, seen: Photo) -> list[Photo]:
        """Return the user's photos of this face, best first. A stranger's must never lend it detail."""
        scored = [(photo.appearance.similarity(seen.appearance), photo) for photo in self._given]
        scored.sort(key=lambda pair: -pair[0])
        return [photo for similarity, photo in scored if similarity >= LINK.min_similarity]
