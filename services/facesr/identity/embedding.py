"""dlib's face encoder (King, 2017): the MLFDB paper's measure of identity, and `compare`'s embedding."""

from importlib.util import find_spec
from pathlib import Path

import dlib
import numpy as np

from facesr.core import boxes
from facesr.core.arrays import Floats, Pixels
from facesr.identity.crops import resized, square

MARGIN = 1.3
_CROP_PX = 160


class Encoder:
    def __init__(self) -> None:
        # The package holds only data, and its own import needs a setuptools that is long gone.
        package = find_spec("face_recognition_models")
        if not package or not package.origin:
            raise ModuleNotFoundError(name="face_recognition_models")
        models = Path(package.origin).with_name("models")
        self._landmarks = dlib.shape_predictor(str(models / "shape_predictor_5_face_landmarks.dat"))
        self._network = dlib.face_recognition_model_v1(
            str(models / "dlib_face_recognition_resnet_model_v1.dat")
        )
        self._detector = dlib.get_frontal_face_detector()

    def of_face(self, rgb: Pixels, face: Floats) -> Floats:
        """The 128 numbers of the face in a box, which is cut out with the thesis's margin."""
        crop = resized(square(rgb, face, MARGIN), _CROP_PX)
        # dlib's landmarks expect its own detector's box: a square from the brows to the chin.
        middle, side = np.array([0.5, 0.55]) * _CROP_PX, 0.85 * _CROP_PX / MARGIN
        return self._encoded(crop, dlib.rectangle(*boxes.around(middle, side).astype(int).tolist()))

    def of_picture(self, rgb: Pixels) -> Floats | None:
        """As `face_recognition.face_encodings` does it. None if dlib's own detector sees no face."""
        rgb = np.ascontiguousarray(rgb)
        found = self._detector(rgb, 1)
        return self._encoded(rgb, found[0]) if found else None

    def _encoded(self, rgb: Pixels, box: object) -> Floats:
        return np.array(self._network.compute_face_descriptor(rgb, self._landmarks(rgb, box)))
