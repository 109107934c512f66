"""Runs RTFVE on one face, and blends the correction into its picture."""

from functools import lru_cache

import cv2
import numpy as np

from facesr.core import boxes
from facesr.core.arrays import Floats, Indices, Pixels
from facesr.core.frames import Picture
from facesr.enhancement.references import face_roi, flow_maps, warp_references
from facesr.enhancement.settings import ENHANCEMENT, EnhancementSettings
from facesr.models.catalogue import DESCRIBED, INPUTS, OUTPUT, Model
from facesr.models.local import LocalRuntime, Part

REFERENCE_ENCODER = Part(INPUTS["enhancer"][:1], DESCRIBED)
"""This subgraph turns references into features, which serve for many frames."""
_FRAME_NETWORK = Part(INPUTS["enhancer"][1:], OUTPUT["enhancer"])


class FaceEnhancer:
    def __init__(self, model: Model, settings: EnhancementSettings = ENHANCEMENT) -> None:
        self._runtime, self._settings = LocalRuntime(model, _FRAME_NETWORK), settings

    def __call__(
        self, original: Picture, enhanced: Picture, face: Floats, references: Pixels, features: Floats
    ) -> None:
        """Add the face's correction to `enhanced`, a copy of `original`, and feather its edges."""
        roi = face_roi(face, self._settings)
        frame = original.rgb(*roi.tolist())
        maps = flow_maps(frame, face - np.tile(roi[:2], 2), references, self._settings)
        inputs = {"frame": frame[None], "features": features, **warp_references(references, maps)}
        # The correction goes into the picture's own planes, so no other pixel is converted to RGB and back.
        corrections = cv2.transform(self._runtime(inputs)[0], np.linalg.inv(original.to_rgb[:, :3]))
        mask = _feather_mask(*frame.shape[:2], self._settings.feather_share)
        for plane, correction in zip(enhanced.planes, cv2.split(corrections), strict=True):
            subsampling = np.rint(np.divide(enhanced.planes[0].shape, plane.shape))[::-1].astype(int)
            _add_to_plane(plane, correction * mask, roi // np.tile(subsampling, 2))


def _add_to_plane(plane: Pixels, correction: Floats, roi: Indices) -> None:
    """Scale the correction to the rectangle, and add the part of it that lies inside the plane."""
    scaled = cv2.resize(correction, boxes.extent(roi).tolist(), interpolation=cv2.INTER_AREA)
    left, top, right, bottom = np.clip(roi, 0, plane.shape[::-1] * 2).tolist()
    if (target := plane[top:bottom, left:right]).size:
        visible = scaled[top - roi[1] : bottom - roi[1], left - roi[0] : right - roi[0]]
        target[:] = cv2.add(target, visible, dtype=cv2.CV_8U)


@lru_cache(maxsize=16)
def _feather_mask(height: int, width: int, feather_share: float) -> Floats:
    def ramp(length: int) -> Floats:
        inward = np.minimum(np.arange(length), np.arange(length)[::-1]) / (feather_share * length)
        return np.sin(np.minimum(inward, 1) * np.pi / 2) ** 2

    return np.outer(ramp(height), ramp(width)).astype(np.float32)
