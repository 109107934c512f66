"""The two ways to measure a face's distance to each person in a gallery."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, Protocol

import cv2
import numpy as np

from facesr.comparison import lfd
from facesr.comparison.settings import COMPARE, ELFD, CompareSettings
from facesr.core.arrays import Floats, Pixels
from facesr.core.errors import InputError
from facesr.identity.crops import resized, square

Method = Literal["embedding", "elfd"]


@dataclass(frozen=True)
class FaceImage:
    """A picture, and the box of one face in it."""

    rgb: Pixels
    box: Floats


class Matcher(Protocol):
    def distances(self, face: FaceImage) -> Floats:
        """Return the face's distance to each person, in the order of their labels."""

    def is_match(self, distances: Floats) -> bool:
        """Return whether the nearest person is near enough to be called a match."""


class EmbeddingMatcher:
    """Compares dlib's embeddings."""

    def __init__(self, gallery: Iterable[tuple[int, FaceImage]], settings: CompareSettings = COMPARE) -> None:
        from facesr.comparison.dlib_encoder import DlibEncoder

        self._encoder, self._settings = DlibEncoder(), settings
        people, embeddings = zip(*((person, self._embed(face)) for person, face in gallery), strict=True)
        self._people, self._embeddings = np.array(people), np.stack(embeddings)

    def distances(self, face: FaceImage) -> Floats:
        """Return the cosine distance to each person's nearest photo."""
        nearest = np.full(self._people.max() + 1, np.inf)
        np.minimum.at(nearest, self._people, np.maximum(1 - self._embeddings @ self._embed(face), 0))
        return nearest

    def is_match(self, distances: Floats) -> bool:
        return bool(distances.min() <= self._settings.max_cosine_distance)

    def _embed(self, face: FaceImage) -> Floats:
        embedding = self._encoder.embed_face(face.rgb, face.box)
        return embedding / np.linalg.norm(embedding)


class ELFDMatcher:
    """Uses the paper's best variant, `elmdc`: Enhanced LFD of the magnitude, with competing scales."""

    _DESCRIPTOR = lfd.Descriptor(phase=False, enhanced=True)

    def __init__(self, gallery: Iterable[tuple[int, FaceImage]], settings: CompareSettings = COMPARE) -> None:
        people, faces = zip(*((person, grey_face(face)) for person, face in gallery), strict=True)
        if len(set(people)) < 2:
            raise InputError("elfd tells people apart, so its gallery needs at least two")
        self._settings = settings
        self._classifiers = {
            scale: lfd.Classifier(
                self._DESCRIPTOR, [self._codes(face, scale) for face in faces], np.array(people)
            )
            for scale in ELFD.scales_px
        }

    def distances(self, face: FaceImage) -> Floats:
        grey = grey_face(face)
        return lfd.competition(
            [
                classifier.distances(self._codes(grey, scale))
                for scale, classifier in self._classifiers.items()
            ]
        )

    def is_match(self, distances: Floats) -> bool:
        threshold = self._settings.min_confidence + self._settings.small_gallery_margin / len(distances)
        return lfd.confidence(distances) >= threshold

    def _codes(self, grey: Pixels, scale_px: int) -> Pixels:
        return self._DESCRIPTOR.codes(lfd.local_spectrum(grey, scale_px))


def grey_face(face: FaceImage) -> Pixels:
    """Return the grey square crop that LFD describes."""
    return resized(cv2.cvtColor(square(face.rgb, face.box), cv2.COLOR_RGB2GRAY), ELFD.face_px)


MATCHERS: dict[Method, Callable[[Iterable[tuple[int, FaceImage]]], Matcher]] = {
    "embedding": EmbeddingMatcher,
    "elfd": ELFDMatcher,
}
