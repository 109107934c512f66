"""Wraps dlib's face encoder (King, 2017), which scores pictures, as in the MLFDB paper's FR rate."""

from importlib.util import find_spec
from pathlib import Path

import dlib
import numpy as np

from facesr.core import boxes
from facesr.core.arrays import Floats, Pixels
from facesr.identity.crops import resized, square


class DlibEncoder:
    """Turns a face into an embedding of 128 numbers."""

    def __init__(self) -> None:
        # The package holds only data. It cannot be imported, because it needs `pkg_resources`.
        package = find_spec("face_recognition_models")
        if not package or not package.origin:
            raise ModuleNotFoundError(name="face_recognition_models")
        models = Path(package.origin).with_name("models")
        self._landmarks = dlib.shape_predictor(str(models / "shape_predictor_5_face_landmarks.dat"))
        self._network = dlib.face_recognition_model_v1(
            str(models / "dlib_face_recognition_resnet_model_v1.dat")
        )
        self._detector = dlib.get_frontal_face_detector()

    def embed_face(self, rgb: Pixels, face: Floats, margin: float = 1.3, crop_px: int = 160) -> Floats:
        """Embed the face in a known box.

        The crop is `margin` times the box's longer side, as in the FaceLoss thesis, resized to `crop_px`.
        """
        crop = resized(square(rgb, face, margin), crop_px)
        # dlib's landmark model expects its own detector's box, a square from the brows to the chin.
        centre, side_px = np.array([0.5, 0.55]) * crop_px, 0.85 * crop_px / margin
        return self._embed(crop, dlib.rectangle(*boxes.around(centre, side_px).astype(int).tolist()))

    def detect_and_embed(self, rgb: Pixels) -> Floats | None:
        """Embed the first face that dlib detects, as `face_recognition` does, or return None."""
        rgb = np.ascontiguousarray(rgb)
        found = self._detector(rgb, 1)
        return self._embed(rgb, found[0]) if found else None

    def _embed(self, rgb: Pixels, box: object) -> Floats:
        return np.array(self._network.compute_face_descriptor(rgb, self._landmarks(rgb, box)))
