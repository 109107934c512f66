"""Measures SSIM, CPBD sharpness and skin colour. The constants are their papers' own."""

import cv2
import numpy as np

from facesr.core.arrays import Floats, Pixels

_SSIM_SIGMA_PX, _SSIM_RADIUS_PX = 1.5, 5
_BLOCK_PX = 64
_BETA = 3.6
_JUST_NOTICEABLE = 0.635
"""CPBD calls blur just noticeable at this probability of detection, as the authors' code rounds it."""


def ssim(first: Pixels, second: Pixels) -> float:
    """Return SSIM (Wang et al., 2004) with a Gaussian window, averaged over the colour channels."""

    def local_mean(values: Floats) -> Floats:
        side, inner = 2 * _SSIM_RADIUS_PX + 1, slice(_SSIM_RADIUS_PX, -_SSIM_RADIUS_PX)
        return cv2.GaussianBlur(values, (side, side), _SSIM_SIGMA_PX)[inner, inner]

    x, y = first / 255, second / 255
    mean_x, mean_y = local_mean(x), local_mean(y)
    mean_product, mean_squares = mean_x * mean_y, mean_x**2 + mean_y**2
    luminance = (2 * mean_product + 0.01**2) / (mean_squares + 0.01**2)
    structure = (2 * (local_mean(x * y) - mean_product) + 0.03**2) / (
        local_mean(x * x + y * y) - mean_squares + 0.03**2
    )
    return float(np.mean(luminance * structure))


def cpbd(rgb: Pixels) -> float:
    """Return the cumulative probability of blur detection (Narvekar and Karam, 2011).

    It is the share of edges whose blur would not be noticed, so a sharper picture scores higher.
    """
    from skimage.feature import canny

    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float64)
    edges = canny(grey)  # type: ignore[no-untyped-call]
    widths, probabilities = _edge_widths(grey), [np.zeros(0)]
    for row, column in np.ndindex(grey.shape[0] // _BLOCK_PX, grey.shape[1] // _BLOCK_PX):
        block = np.s_[row * _BLOCK_PX : (row + 1) * _BLOCK_PX, column * _BLOCK_PX : (column + 1) * _BLOCK_PX]
        if edges[block].mean() > 0.002:
            noticeable_px = 5 if np.ptp(grey[block]) <= 50 else 3
            probabilities.append(1 - np.exp(-((widths[block][widths[block] > 0] / noticeable_px) ** _BETA)))
    unnoticed = np.concatenate(probabilities) < _JUST_NOTICEABLE
    return float(unnoticed.mean()) if len(unnoticed) else 0.0


def _edge_widths(grey: Floats) -> Floats:
    """Return each vertical Sobel edge's width: its run of rising or falling pixels (Marziliano, 2002)."""
    strength = cv2.Sobel(grey, -1, 1, 0, scale=1 / 8, borderType=cv2.BORDER_REFLECT) ** 2
    strength[strength <= 2 * np.sqrt(strength.mean())] = 0
    padded = np.pad(strength, 1)
    ridge = (strength > np.maximum(padded[1:-1, :-2], padded[1:-1, 2:])) | (
        strength > np.maximum(padded[:-2, 1:-1], padded[2:, 1:-1])
    )
    down, across = np.gradient(grey)
    octant = np.where(across == 0, 0, np.rint(np.arctan2(down, across) / (np.pi / 4)))
    widths, steps = np.zeros_like(grey), np.diff(grey, axis=1)
    for row, column in np.argwhere((ridge & (octant % 4 == 0))[1:-1, 1:-1]) + 1:
        monotonic = steps[row] * (-1 if octant[row, column] else 1) > 0
        sides = (monotonic[: column - 1][::-1], monotonic[column + 1 :])
        widths[row, column] = 2 + sum(np.cumprod(side).sum() for side in sides)
    return widths


def skin_colour(rgb: Pixels) -> Floats:
    """Return the median L*a*b* of the middle of a face crop."""
    height, width = rgb.shape[:2]
    middle = rgb[height * 2 // 5 : height * 7 // 10, width * 3 // 10 : width * 7 // 10]
    return np.median(cv2.cvtColor(middle.astype(np.float32) / 255, cv2.COLOR_RGB2LAB), axis=(0, 1))
