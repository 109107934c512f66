"""Fusion without learning: every output pixel is a fixed function of the camera's own."""

import cv2
import numpy as np

from facesr.core.arrays import Floats, Pixels, to_pixels

_WINDOW_PX = 2.0
_TOLERANCE = 3.0
_NOISE_FLOOR = 4.0
_CRISP = 0.46
"""Fine detail over coarser detail in a frame that gains nothing from sharpening."""
_SHARPEN_PER_SOFTNESS, _MAX_SHARPEN, _SHARPEN_PX = 10.0, 1.2, 1.3


def fuse(stack: Pixels) -> Pixels:
    """A robust mean of (n, height, width, 3) aligned frames, sharpened if the anchor is soft.

    Where a frame differs from the anchor by much more than frames usually do, something moved or
    passed, and it counts for less there.
    """
    if len(stack) == 1:
        return stack[0]
    anchor = stack[0].astype(np.float32)
    misfits = [_blur(_grey((frame - anchor) ** 2), _WINDOW_PX) for frame in stack[1:]]
    usual = float(np.median([misfit[::2, ::2] for misfit in misfits])) + _NOISE_FLOOR
    total, weights = anchor.copy(), np.ones(anchor.shape[:2], np.float32)
    for frame, misfit in zip(stack[1:], misfits, strict=True):
        weight = 1 / (1 + (misfit / (_TOLERANCE * usual)) ** 2)
        total += weight[..., None] * frame
        weights += weight
    mean = total / weights[..., None]
    # Brightness only: cameras keep little colour detail, and sharpening it makes fringes.
    grey = _grey(mean)
    return to_pixels(mean + _sharpening(_grey(anchor)) * (grey - _blur(grey, _SHARPEN_PX))[..., None])


def _sharpening(grey: Floats) -> float:
    smooth = _blur(grey, 1.0)
    crispness = float((grey - smooth).std() / ((smooth - _blur(grey, 2.5)).std() + 1e-3))
    return min(max(_SHARPEN_PER_SOFTNESS * (_CRISP - crispness), 0), _MAX_SHARPEN)


def _grey(rgb: Floats) -> Floats:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def _blur(values: Floats, sigma_px: float) -> Floats:
    return cv2.GaussianBlur(values, (0, 0), sigma_px)
