"""Checks whether a burst's frames support the picture that was restored from them."""

from dataclasses import dataclass

import cv2
import numpy as np

from facesr.core import boxes
from facesr.core.arrays import Floats, Pixels
from facesr.detection.detector import Detect, Region
from facesr.restoration.align import SCALE
from facesr.restoration.settings import FIDELITY, FidelitySettings


@dataclass(frozen=True)
class Fidelity:
    db: float
    """PSNR of the restored face, shrunk back to the camera's grid, against the anchor."""
    agreements: list[float]
    """For each frame, how well it matches the degraded restored face: the worse of features and tone."""


def measure(restored: Pixels, stack: Pixels, face: Floats, settings: FidelitySettings = FIDELITY) -> Fidelity:
    """Compare a restored picture with the aligned burst. `face` is the box in the anchor's own pixels."""
    sides = np.array(restored.shape[1::-1]) // SCALE
    left, top = np.clip(np.rint(face[:2]), 0, sides - 1).astype(int)
    right, bottom = np.clip(np.rint(face[2:]), (left + 1, top + 1), sides).astype(int)
    window = np.s_[top * SCALE : bottom * SCALE, left * SCALE : right * SCALE]
    again, anchor = (_shrunk(picture[window], SCALE) for picture in (restored, stack[0]))

    shrink = SCALE * max(1.0, float(boxes.size(face)) / settings.compared_px)
    ours, *frames = (
        cv2.cvtColor(_shrunk(rgb[window], shrink), cv2.COLOR_RGB2YCrCb) for rgb in (restored, *stack)
    )
    seen = [_features(frame, settings) for frame in frames]
    blurred = (_features(_blur(ours, px), settings) for px in settings.lens_blurs_px)
    degraded = max(blurred, key=lambda features: float(features @ seen[0]))
    agreements = [
        min(float(degraded @ features), _concordance(ours, frame, settings))
        for features, frame in zip(seen, frames, strict=True)
    ]
    error = float(np.mean(np.square(again - anchor)))
    return Fidelity(10 * float(np.log10(255**2 / max(error, 0.01))), agreements)


def face_score(rgb: Pixels, face: Floats, detect: Detect, settings: FidelitySettings = FIDELITY) -> float:
    """Return the detector's score for a box that it did not find itself.

    Agreement cannot show that a box holds a face, because any object agrees with its own frames.
    """
    side = settings.scored_px
    zoom = side / float(boxes.size(face))
    size = np.clip(np.rint(np.array(rgb.shape[1::-1]) * zoom), 1, 8 * side).astype(int).tolist()
    small = cv2.resize(rgb, size, interpolation=cv2.INTER_CUBIC if zoom > 1 else cv2.INTER_AREA)
    # Against a black edge, the detector sees faces in anything.
    padded = np.pad(small, ((side, side), (side, side), (0, 0)), mode="edge")
    found = detect([Region(padded)], settings.min_face_score / 3)
    same = boxes.iou(face[None] * zoom + side, found.xyxy)[0] > settings.scored_iou
    return round(float(found.score[same].max(initial=0)), 3)


def face_in(crop: Pixels, detect: Detect, settings: FidelitySettings = FIDELITY) -> tuple[Floats, float]:
    """Return the box and score of the face in the middle of a crop, which may be tight or loose."""
    sides = np.array(crop.shape[1::-1])
    for share in settings.face_shares:
        face = boxes.around(sides / 2, sides * share)
        if (score := face_score(crop, face, detect, settings)) >= settings.min_face_score:
            break
    return face, score


def _shrunk(picture: Pixels, factor: float) -> Floats:
    size = [max(round(side / factor), 1) for side in picture.shape[1::-1]]
    return cv2.resize(picture.astype(np.float32), size, interpolation=cv2.INTER_AREA)


def _blur(values: Floats, sigma_px: float) -> Floats:
    return cv2.GaussianBlur(values, (0, 0), sigma_px) if sigma_px else values


def _features(ycc: Floats, settings: FidelitySettings) -> Floats:
    """Return the band-passed brightness as a vector of length 1."""
    band = (_blur(ycc, settings.noise_blur_px) - _blur(ycc, settings.shading_blur_px))[..., 0].ravel()
    band -= band.mean()
    return band / (np.linalg.norm(band) + 1e-3)


def _concordance(first: Floats, second: Floats, settings: FidelitySettings) -> float:
    """Return Lin's concordance. Unlike correlation, it falls when brightness or colour differ."""
    first, second = _blur(first, settings.colour_blur_px), _blur(second, settings.colour_blur_px)
    spread = first.var(axis=(0, 1)).sum() + second.var(axis=(0, 1)).sum() + settings.noise_variance
    return float(1 - np.square(first - second).sum(axis=2).mean() / spread)
