"""Fusion without learning: every output pixel is a fixed function of the camera's own."""

import cv2
import numpy as np

from facesr.core.arrays import Floats, Pixels, to_pixels
from facesr.restoration.settings import FUSION, FusionSettings


def fuse(stack: Pixels, settings: FusionSettings = FUSION) -> Pixels:
    """Return a robust mean of (n, height, width, 3) aligned frames, sharpened if the anchor is soft.

    Where a frame differs from the anchor by much more than frames usually do, something moved or
    passed, and it counts for less there.
    """
    if len(stack) == 1:
        return stack[0]
    anchor = stack[0].astype(np.float32)
    misfits = [_blur(_grey((frame - anchor) ** 2), settings.window_px) for frame in stack[1:]]
    usual = float(np.median([misfit[::2, ::2] for misfit in misfits])) + settings.noise_floor
    total, weights = anchor.copy(), np.ones(anchor.shape[:2], np.float32)
    for frame, misfit in zip(stack[1:], misfits, strict=True):
        weight = 1 / (1 + (misfit / (settings.outlier_factor * usual)) ** 2)
        total += weight[..., None] * frame
        weights += weight
    mean = total / weights[..., None]
    # Only brightness is sharpened. Cameras keep little colour detail, and sharpening it makes fringes.
    grey = _grey(mean)
    fine_detail = grey - _blur(grey, settings.sharpening_px)
    return to_pixels(mean + _sharpening(_grey(anchor), settings) * fine_detail[..., None])


def _sharpening(grey: Floats, settings: FusionSettings) -> float:
    smooth = _blur(grey, 1.0)
    crispness = float((grey - smooth).std() / ((smooth - _blur(grey, 2.5)).std() + 1e-3))
    return min(max(settings.sharpening_gain * (settings.crisp_ratio - crispness), 0), settings.max_sharpening)


def _grey(rgb: Floats) -> Floats:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def _blur(values: Floats, sigma_px: float) -> Floats:
    return cv2.GaussianBlur(values, (0, 0), sigma_px)
