"""Cuts a face out of a picture at a fixed size."""

import cv2
import numpy as np

from facesr.core import boxes
from facesr.core.arrays import Floats, Pixels
from facesr.core.frames import Picture
from facesr.models.shapes import EMBEDDER_CROP_PX


def square(picture: Picture | Pixels, face: Floats, margin: float = 1) -> Pixels:
    """Return a square crop around the face, whose side is `margin` times the box's longer side."""
    corners = boxes.around(boxes.centre(face), float(boxes.extent(face).max()) * margin)
    whole = picture if isinstance(picture, Picture) else Picture.from_rgb(picture)
    return whole.rgb(*np.rint(corners).astype(int).tolist())


def resized(crop: Pixels, side_px: int) -> Pixels:
    interpolation = cv2.INTER_AREA if len(crop) > side_px else cv2.INTER_CUBIC
    return cv2.resize(crop, (side_px, side_px), interpolation=interpolation)


def embedder_crop(picture: Picture | Pixels, face: Floats) -> Pixels:
    """Return the embedder's input: the square on the box's longer side. The network aligns it."""
    return resized(square(picture, face), EMBEDDER_CROP_PX)
