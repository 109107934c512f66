"""Face detection in still pictures."""

from os import PathLike
from pathlib import Path

import numpy as np

from facesr.core.arrays import Pixels
from facesr.core.boxes import Detections
from facesr.core.errors import InputError
from facesr.core.settings import Settings
from facesr.detection.detector import Detector
from facesr.models.catalogue import find_model
from facesr.models.local import LocalRuntime
from facesr.video.limits import check_picture_size
from facesr.video.stills import read_still


class FaceFinder:
    """Loads the detector once, for any number of pictures."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or Settings()
        self.detector = Detector(LocalRuntime(find_model("detector", self.settings.detector)))

    def __call__(self, image: str | PathLike[str] | Pixels) -> Detections:
        """Return the faces in a picture file or a (height, width, 3) uint8 RGB array, best first."""
        rgb = image if isinstance(image, np.ndarray) else read_still(Path(image)).rgb
        if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or not rgb.size:
            raise InputError(f"expected a (height, width, 3) uint8 array, not {rgb.shape} {rgb.dtype}")
        check_picture_size("the array", rgb.shape[1], rgb.shape[0])
        return self.detector.in_picture(rgb, self.settings.min_score)


def detect(image: str | PathLike[str] | Pixels, settings: Settings | None = None) -> Detections:
    """Return the faces in one picture. For many, keep a `FaceFinder`."""
    return FaceFinder(settings)(image)
