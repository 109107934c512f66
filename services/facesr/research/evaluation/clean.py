"""Checks that a method does not harm a large face that has no damage."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from facesr.core import boxes
from facesr.core.bursts import MAX_FRAMES
from facesr.core.errors import InputError
from facesr.detection.finder import FaceFinder
from facesr.identity.crops import square
from facesr.restoration.align import SCALE
from facesr.restoration.settings import SELECTION
from facesr.upscaling.methods import Upscaler, upscaler
from facesr.video.stills import read_still


def score_clean(pictures: Iterable[Path], method: Upscaler, min_face_px: int = 96) -> list[dict[str, object]]:
    """Halve each picture's largest face, and enlarge it again from one frame and from seven copies.

    A picture with no face of `min_face_px` or more is left out.
    """
    finder, bicubic, gains = FaceFinder(), upscaler("bicubic"), []
    for path in pictures:
        rgb = read_still(path).rgb
        faces = finder(rgb).xyxy
        if boxes.size(faces).max(initial=0) >= min_face_px:
            crop = square(rgb, faces[boxes.area(faces).argmax()], SELECTION.context)
            truth = crop[: len(crop) // SCALE * SCALE, : crop.shape[1] // SCALE * SCALE]
            small = cv2.resize(truth, None, fx=1 / SCALE, fy=1 / SCALE, interpolation=cv2.INTER_AREA)
            bicubic_db = cv2.PSNR(bicubic([small], 0), truth)
            gains.append([cv2.PSNR(method([small] * n, 0), truth) - bicubic_db for n in (1, MAX_FRAMES)])
    if not gains:
        raise InputError(f"none of these pictures has a face of {min_face_px} px or more")
    return [
        {
            "frames": frames,
            "faces": len(column),
            "over bicubic, dB": f"{column.mean():+.2f}",
            "at worst": f"{column.min():+.2f}",
            "worse than bicubic": int((column < 0).sum()),
        }
        for frames, column in zip((1, MAX_FRAMES), np.transpose(gains), strict=True)
    ]
