"""Runs RTFVE on one face, and blends the result into its picture."""

from functools import lru_cache

import cv2
import numpy as np

from facesr.core import boxes
from facesr.core.arrays import Floats, Pixels
from facesr.core.frames import Picture
from facesr.enhancement.references import helpers, locate, window
from facesr.models.catalogue import DESCRIBED, INPUTS, OUTPUT, Model
from facesr.models.local import LocalRuntime, Part

DESCRIBING = Part(INPUTS["enhancer"][:1], DESCRIBED)
_MENDING = Part(INPUTS["enhancer"][1:], OUTPUT["enhancer"])
_FADE_SHARE = 0.05


class FaceEnhancer:
    def __init__(self, model: Model) -> None:
        self._runtime = LocalRuntime(model, _MENDING)

    def __call__(
        self, original: Picture, mended: Picture, face: Floats, references: Pixels, features: Floats
    ) -> None:
        """Change the face in `mended`, a copy of `original`. The change fades to nothing at its edge."""
        region = window(face)
        frame = original.rgb(*region.tolist())
        maps = locate(frame, face - np.tile(region[:2], 2), references)
        correction = self._runtime({"frame": frame[None], "features": features, **helpers(references, maps)})[
            0
        ]
        changes = cv2.transform(correction, np.linalg.inv(original.to_rgb[:, :3]))
        fade = _fade(*frame.shape[:2])
        for plane, change in zip(mended.planes, cv2.split(changes), strict=True):
            step = np.rint(np.divide(mended.planes[0].shape, plane.shape))[::-1].astype(int)
            corners = region // np.tile(step, 2)
            faded = cv2.resize(change * fade, boxes.extent(corners).tolist(), interpolation=cv2.INTER_AREA)
            left, top, right, bottom = np.clip(corners, 0, plane.shape[::-1] * 2).tolist()
            if (part := plane[top:bottom, left:right]).size:
                within = faded[top - corners[1] : bottom - corners[1], left - corners[0] : right - corners[0]]
                part[:] = cv2.add(part, within, dtype=cv2.CV_8U)


@lru_cache(maxsize=16)
def _fade(height: int, width: int) -> Floats:
    def ramp(length: int) -> Floats:
        inward = np.minimum(np.arange(length), np.arange(length)[::-1]) / (_FADE_SHARE * length)
        return np.sin(np.minimum(inward, 1) * np.pi / 2) ** 2

    return np.outer(ramp(height), ramp(width)).astype(np.float32)
