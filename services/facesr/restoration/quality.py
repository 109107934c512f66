"""The factors of a crop's quality. Each factor is 1 at its best, and they multiply."""

import cv2
import numpy as np

from facesr.core import boxes
from facesr.core.arrays import Floats, Pixels
from facesr.restoration.settings import SELECTION, SelectionSettings


def frontalness(landmarks: Floats, box: Floats) -> float:
    """Score the pose by how far apart the eyes are, and how near the nose is to the face's midline."""
    left_eye, right_eye, nose, *mouth = landmarks
    across = right_eye - left_eye
    apart_px = max(float(np.hypot(*across)), 1e-3)
    midline = (left_eye + right_eye + mouth[0] + mouth[1]) / 4
    aside = abs(float((nose - midline) @ across)) / apart_px**2
    spread = min(1.0, apart_px / (0.38 * float(boxes.size(box))))
    return max(0.15, spread / (1 + 2.5 * aside**2))


def visibility(box: Floats, others: Floats, width: int, height: int) -> float:
    """Score the occlusion by the share of the face that is out of the picture or under another head."""
    left, top, right, bottom = box.tolist()
    whole = (right - left) * (bottom - top)
    seen = max(min(right, width) - max(left, 0), 0) * max(min(bottom, height) - max(top, 0), 0) / whole
    if len(others):
        seen *= 1 - min(0.7, float(boxes.intersection(box[None], others).sum()) / whole)
    return float(seen**3)


def is_grey(rgb: Pixels, settings: SelectionSettings = SELECTION) -> bool:
    """Return whether the picture has one hue at most, as night footage has."""
    colour = cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb)[..., 1:]
    return bool(colour.std(axis=(0, 1)).max() < settings.grey_chroma_spread)


def detail(face: Pixels, settings: SelectionSettings = SELECTION) -> float:
    """Score the size, sharpness and exposure, from the RGB pixels of the face's box."""
    grey = cv2.cvtColor(face, cv2.COLOR_RGB2GRAY)
    size_px = grey.size**0.5
    if size_px > settings.ample_px:
        shrink = settings.ample_px / size_px
        grey = cv2.resize(grey, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    mean, contrast = (float(value[0, 0]) for value in cv2.meanStdDev(grey))
    # Smoothing first keeps noise and block edges from passing for detail.
    edges = cv2.Laplacian(cv2.GaussianBlur(grey, (3, 3), 0), cv2.CV_16S)
    sharpness = cv2.norm(edges, cv2.NORM_L1) / grey.size / (contrast + 8)
    # Only clipping counts against exposure: dark skin is not bad light.
    exposure = cv2.countNonZero(cv2.inRange(grey, np.array(6), np.array(249))) / grey.size
    return float(
        size_px
        / (size_px + settings.ample_px)
        * 2
        * min(1.0, 3 * sharpness + 0.05) ** 0.5
        * (0.2 + 0.8 * exposure)
        * min(1.0, 0.5 + mean / 50)
    )
