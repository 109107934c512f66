"""Reads the faces that `compare` takes, and says which of them are too poor for it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from facesr.cases.folder import read_face_picture
from facesr.cases.manifest import FaceRecord
from facesr.comparison.matchers import FaceImage
from facesr.comparison.settings import COMPARE, CompareSettings
from facesr.core import boxes
from facesr.core.errors import InputError
from facesr.detection.finder import FaceFinder
from facesr.identity.crops import embedder_crop
from facesr.identity.description import Description
from facesr.identity.embedder import Embedder
from facesr.identity.likeness import pooled
from facesr.restoration.fidelity import face_in
from facesr.restoration.settings import FIDELITY
from facesr.video.stills import read_still


class FaceReader:
    def __init__(self, settings: CompareSettings = COMPARE) -> None:
        self._finder, self._embed, self._settings = FaceFinder(), Embedder.local(), settings

    def in_picture(self, path: Path) -> list[FaceImage]:
        """Return the picture's faces, largest first. Raise `InputError` if it has none."""
        rgb = read_still(path).rgb
        found = self._finder(rgb).xyxy
        if not len(found) and max(rgb.shape) <= self._settings.max_tight_crop_px:
            box, score = face_in(rgb, self._finder.detector)
            found = box[None] if score >= FIDELITY.min_face_score else found
        if not len(found):
            raise InputError(f"{path}: no face was found")
        found = found[np.argsort(-boxes.area(found))]
        descriptions = self._embed([embedder_crop(rgb, box) for box in found])
        return [
            FaceImage(rgb, box, description, float(boxes.size(box)))
            for box, description in zip(found, descriptions, strict=True)
        ]

    def reference(self, path: Path) -> FaceImage:
        """Return the one face of a gallery photo. Raise `InputError` if it cannot serve as a reference."""
        first, *others = self.in_picture(path)
        if others and others[0].size_px > self._settings.max_bystander_share * first.size_px:
            raise InputError(f"{path}: this gallery photo shows several people; crop it to one")
        if reason := refusal(first, self._settings):
            raise InputError(f"{path}: {reason}")
        return first

    def recorded(
        self, folder: Path, face: FaceRecord, kinds: Sequence[str] = ("fused", "restored")
    ) -> FaceImage:
        """Return a result's face, described from these of its pictures. The default ones hold all its frames.

        `fused` stands in for a picture that was withheld.
        """
        present = dict.fromkeys(kind if getattr(face.images, kind) else "fused" for kind in kinds)
        pictures = [read_face_picture(folder, face, kind) for kind in present]
        description = pooled(self._embed([embedder_crop(*picture) for picture in pictures]))
        return FaceImage(*pictures[-1], description, face.size_px)


def refusal(face: FaceImage, settings: CompareSettings = COMPARE) -> str | None:
    """Return why the face is too poor to compare, if it is."""
    if face.size_px < settings.min_face_px:
        return f"the face is {int(face.size_px)} px, and comparing needs {settings.min_face_px:g}"
    return poorness(face.description, settings)


def poorness(description: Description, settings: CompareSettings = COMPARE) -> str | None:
    if description.face_score < settings.min_face_score:
        return "this is probably no face, so it is not compared"
    if description.quality < settings.min_quality:
        return "the face is too blurred, dark, turned or covered to compare"
    return None
