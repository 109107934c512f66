"""Fusion without learning: every output pixel is a fixed function of the camera's own."""

import cv2
import numpy as np

from facesr.arrays import Pixels, to_pixels

_WINDOW_PX = 2.0
_TOLERANCE = 3.0
_NOISE_FLOOR = 4.0
_SHARPEN = 1.0
_SHARPEN_PX = 1.5
_NOISY = 30.0


def fuse(stack: Pixels) -> Pixels:
    """A robust mean of (n, height, width, 3) aligned frames, sharpened as far as their noise allows.

    Where a frame differs from the anchor by much more than frames usually do, something moved or
    passed, and it counts for less there. A mean is softer than its parts, hence the sharpening.
    """
    anchor = stack[0].astype(np.float32)
    if len(stack) == 1:
        return np.asarray(stack[0])
    misfits = [_misfit(frame - anchor) for frame in stack[1:]]
    usual = float(np.median(misfits)) + _NOISE_FLOOR
    total, weights = anchor.copy(), np.ones(anchor.shape[:2], np.float32)
    for frame, misfit in zip(stack[1:], misfits, strict=True):
        weight = 1 / (1 + (misfit / (_TOLERANCE * usual)) ** 2)
        total += weight[..., None] * frame
        weights += weight
    mean = total / weights[..., None]
    amount = _SHARPEN / (1 + usual / _NOISY)
    # Brightness only: cameras keep little colour detail, and sharpening it makes fringes.
    grey = cv2.cvtColor(mean, cv2.COLOR_RGB2GRAY)
    return to_pixels(mean + amount * (grey - cv2.GaussianBlur(grey, (0, 0), _SHARPEN_PX))[..., None])


def _misfit(difference: Pixels) -> Pixels:
    return cv2.GaussianBlur(cv2.cvtColor(difference**2, cv2.COLOR_RGB2GRAY), (0, 0), _WINDOW_PX)
