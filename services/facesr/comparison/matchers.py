"""The two ways to measure a face's distance to each person in a gallery."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import log10
from typing import Literal, Protocol

import cv2
import numpy as np

from facesr.comparison import lfd
from facesr.comparison.settings import COMPARE, ELFD, CompareSettings
from facesr.core.arrays import Floats, Pixels
from facesr.core.errors import InputError
from facesr.identity.crops import resized, square
from facesr.identity.description import Description
from facesr.identity.likeness import pair_quality, standard_score

Method = Literal["embedding", "elfd"]


@dataclass(frozen=True)
class FaceImage:
    """A picture, the box of one face in it, and what the embedder says of that face."""

    rgb: Pixels
    box: Floats
    description: Description
    size_px: float
    """Its size in the camera's pixels, however much the picture was enlarged since."""


class Matcher(Protocol):
    def rank(self, face: FaceImage) -> tuple[Floats, bool]:
        """Return the face's distance to each person by label, and whether the nearest one is a match."""


class EmbeddingMatcher:
    """A match must be more alike than any stranger is likely to be, among so many photos of such quality."""

    def __init__(self, gallery: Iterable[tuple[int, FaceImage]], settings: CompareSettings = COMPARE) -> None:
        people, photos = zip(*((person, face.description) for person, face in gallery), strict=True)
        self._people = np.array(people)
        self._embeddings = np.array([photo.embedding for photo in photos])
        self._quality = np.array([photo.quality for photo in photos])
        self._needed = needed_score(len(photos), settings)

    def rank(self, face: FaceImage) -> tuple[Floats, bool]:
        """A person's distance is the cosine distance to her nearest photo."""
        cosines = self._embeddings @ face.description.embedding
        nearest = np.full(self._people.max() + 1, np.inf)
        np.minimum.at(nearest, self._people, np.maximum(1 - cosines, 0))
        scores = standard_score(cosines, pair_quality(self._quality, face.description.quality))
        return nearest, bool(scores[self._people == nearest.argmin()].max() >= self._needed)


def needed_score(photos: int, settings: CompareSettings = COMPARE) -> float:
    return settings.min_score + settings.score_per_decade * log10(photos)


class ELFDMatcher:
    """Uses the paper's best variant, `elmdc`: Enhanced LFD of the magnitude, with competing scales."""

    _DESCRIPTOR = lfd.Descriptor(phase=False, enhanced=True)

    def __init__(self, gallery: Iterable[tuple[int, FaceImage]], settings: CompareSettings = COMPARE) -> None:
        people, faces = zip(
            *((person, grey_face(face.rgb, face.box)) for person, face in gallery), strict=True
        )
        if len(set(people)) < 2:
            raise InputError("elfd tells people apart, so its gallery needs at least two")
        self._settings = settings
        self._classifiers = {
            scale: lfd.Classifier(
                self._DESCRIPTOR, [self._codes(face, scale) for face in faces], np.array(people)
            )
            for scale in ELFD.scales_px
        }

    def rank(self, face: FaceImage) -> tuple[Floats, bool]:
        grey = grey_face(face.rgb, face.box)
        distances = lfd.competition(
            [
                classifier.distances(self._codes(grey, scale))
                for scale, classifier in self._classifiers.items()
            ]
        )
        threshold = self._settings.min_confidence + self._settings.small_gallery_margin / len(distances)
        return distances, lfd.confidence(distances) >= threshold

    def _codes(self, grey: Pixels, scale_px: int) -> Pixels:
        return self._DESCRIPTOR.codes(lfd.local_spectrum(grey, scale_px))


def grey_face(rgb: Pixels, box: Floats) -> Pixels:
    """Return the grey square crop that LFD describes."""
    return resized(cv2.cvtColor(square(rgb, box), cv2.COLOR_RGB2GRAY), ELFD.face_px)


MATCHERS: dict[Method, Callable[[Iterable[tuple[int, FaceImage]]], Matcher]] = {
    "embedding": EmbeddingMatcher,
    "elfd": ELFDMatcher,
}
