"""The two ways to measure a face's distance to each person in a gallery."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, Protocol

import cv2
import numpy as np

from facesr.core.arrays import Floats, Pixels
from facesr.core.errors import InputError
from facesr.identity import lfd
from facesr.identity.crops import resized, square

Method = Literal["embedding", "elfd"]
_MAX_COSINE_DISTANCE = 0.06
"""About one pair of strangers in 9,000 is this near, in LFW."""


@dataclass(frozen=True)
class Shown:
    """A face in a picture."""

    rgb: Pixels
    box: Floats


class Matcher(Protocol):
    def distances(self, face: Shown) -> Floats:
        """To each person, by her number."""

    def is_match(self, distances: Floats) -> bool: ...


class ByEmbedding:
    def __init__(self, gallery: Iterable[tuple[int, Shown]]) -> None:
        from facesr.identity.embedding import Encoder

        self._encoder = Encoder()
        people, vectors = zip(*((person, self._vector(face)) for person, face in gallery), strict=True)
        self._people, self._vectors = np.array(people), np.stack(vectors)

    def distances(self, face: Shown) -> Floats:
        """The cosine distance to each person's nearest photo."""
        nearest = np.full(self._people.max() + 1, np.inf)
        np.minimum.at(nearest, self._people, np.maximum(1 - self._vectors @ self._vector(face), 0))
        return nearest

    def is_match(self, distances: Floats) -> bool:
        return bool(distances.min() <= _MAX_COSINE_DISTANCE)

    def _vector(self, face: Shown) -> Floats:
        vector = self._encoder.of_face(face.rgb, face.box)
        return vector / np.linalg.norm(vector)


class ByELFD:
    """The paper's best variant, `elmdc`: Enhanced LFD on the magnitude, with the scales in competition."""

    _DESCRIPTOR = lfd.Descriptor(phase=False, enhanced=True)

    def __init__(self, gallery: Iterable[tuple[int, Shown]]) -> None:
        people, faces = zip(*((person, grey_face(face)) for person, face in gallery), strict=True)
        if len(set(people)) < 2:
            raise InputError("elfd tells people apart, so its gallery needs at least two")
        self._classifiers = {
            scale: lfd.Classifier(
                self._DESCRIPTOR, [self._codes(face, scale) for face in faces], np.array(people)
            )
            for scale in lfd.SCALES_PX
        }

    def distances(self, face: Shown) -> Floats:
        grey = grey_face(face)
        return lfd.competition(
            [it.distances(self._codes(grey, scale)) for scale, it in self._classifiers.items()]
        )

    def is_match(self, distances: Floats) -> bool:
        # The smaller the gallery, the further a stranger's nearest person leads by chance.
        return lfd.confidence(distances) >= 0.2 + 0.5 / len(distances)

    def _codes(self, grey: Pixels, scale_px: int) -> Pixels:
        return self._DESCRIPTOR.codes(lfd.local_spectrum(grey, scale_px))


def grey_face(face: Shown) -> Pixels:
    return resized(cv2.cvtColor(square(face.rgb, face.box), cv2.COLOR_RGB2GRAY), lfd.FACE_PX)


MATCHERS: dict[Method, Callable[[Iterable[tuple[int, Shown]]], Matcher]] = {
    "embedding": ByEmbedding,
    "elfd": ByELFD,
}
