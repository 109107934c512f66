"""Whether a burst's frames support the picture that was restored from them."""

from dataclasses import dataclass

import cv2
import numpy as np

from facesr.core import boxes
from facesr.core.arrays import Floats, Pixels
from facesr.detection.detector import Detect, Region
from facesr.restoration.align import SCALE

MIN_AGREEMENT = 0.8
"""Between 1 and 2 in 100 true validation bursts have a frame below it."""
MIN_FACE_SCORE = 0.15
"""Far below `min_score`, so that most faces that the detector missed still pass."""

_COMPARED_PX = 26
_NOISE_PX, _COLOUR_PX, _SHADING_PX = 0.6, 0.8, 3.0
_NOISE = 20.0
_LENS_BLURS_PX = (0.0, 0.5, 0.8, 1.2)
_ASKED_PX = 24
_FACE_SHARES = (0.8, 0.45)
_SAME_FACE_IOU = 0.3


@dataclass(frozen=True)
class Fidelity:
    db: float
    """PSNR of the restored face, shrunk back to the camera's grid, against the anchor."""
    agreements: list[float]
    """For each frame, how well it matches the degraded restored face: the worse of features and tone."""


def measure(restored: Pixels, stack: Pixels, face: Floats) -> Fidelity:
    """`stack` is the aligned burst, and `face` its box in the anchor's own pixels."""
    sides = np.array(restored.shape[1::-1]) // SCALE
    left, top = np.clip(np.rint(face[:2]), 0, sides - 1).astype(int)
    right, bottom = np.clip(np.rint(face[2:]), (left + 1, top + 1), sides).astype(int)
    window = np.s_[top * SCALE : bottom * SCALE, left * SCALE : right * SCALE]
    again, anchor = (_shrunk(picture[window], SCALE) for picture in (restored, stack[0]))

    # Faces are compared at one size, where features show and noise and shading do not.
    shrink = SCALE * max(1.0, float(boxes.size(face)) / _COMPARED_PX)
    ours, *frames = (
        cv2.cvtColor(_shrunk(rgb[window], shrink), cv2.COLOR_RGB2YCrCb) for rgb in (restored, *stack)
    )
    seen = [_features(frame) for frame in frames]
    degraded = max((_features(_blur(ours, px)) for px in _LENS_BLURS_PX), key=lambda d: float(d @ seen[0]))
    agreements = [
        min(float(degraded @ its), _concordance(ours, frame)) for its, frame in zip(seen, frames, strict=True)
    ]
    error = float(np.mean(np.square(again - anchor)))
    return Fidelity(10 * float(np.log10(255**2 / max(error, 0.01))), agreements)


def face_score(rgb: Pixels, face: Floats, detect: Detect) -> float:
    """The detector's score for a box that it did not find itself. Any object agrees with its own frames."""
    zoom = _ASKED_PX / float(boxes.size(face))
    size = np.clip(np.rint(np.array(rgb.shape[1::-1]) * zoom), 1, 8 * _ASKED_PX).astype(int).tolist()
    small = cv2.resize(rgb, size, interpolation=cv2.INTER_CUBIC if zoom > 1 else cv2.INTER_AREA)
    # Against a black edge, the detector sees faces in anything.
    padded = np.pad(small, ((_ASKED_PX, _ASKED_PX), (_ASKED_PX, _ASKED_PX), (0, 0)), mode="edge")
    found = detect([Region(padded)], MIN_FACE_SCORE / 3)
    same = boxes.iou(face[None] * zoom + _ASKED_PX, found.xyxy)[0] > _SAME_FACE_IOU
    return round(float(found.score[same].max(initial=0)), 3)


def face_in(crop: Pixels, detect: Detect) -> tuple[Floats, float]:
    """The box and score of the face in the middle of a crop, which may be tight or loose."""
    sides = np.array(crop.shape[1::-1])
    for share in _FACE_SHARES:
        face = boxes.around(sides / 2, sides * share)
        if (score := face_score(crop, face, detect)) >= MIN_FACE_SCORE:
            break
    return face, score


def _shrunk(picture: Pixels, factor: float) -> Floats:
    size = [max(round(side / factor), 1) for side in picture.shape[1::-1]]
    return cv2.resize(picture.astype(np.float32), size, interpolation=cv2.INTER_AREA)


def _blur(values: Floats, sigma_px: float) -> Floats:
    return cv2.GaussianBlur(values, (0, 0), sigma_px) if sigma_px else values


def _features(ycc: Floats) -> Floats:
    """Of the brightness, as a vector of length 1."""
    band = (_blur(ycc, _NOISE_PX) - _blur(ycc, _SHADING_PX))[..., 0].ravel()
    band -= band.mean()
    return band / (np.linalg.norm(band) + 1e-3)


def _concordance(first: Floats, second: Floats) -> float:
    """Unlike correlation, it falls when brightness or colour differ, as between two people."""
    first, second = _blur(first, _COLOUR_PX), _blur(second, _COLOUR_PX)
    spread = first.var(axis=(0, 1)).sum() + second.var(axis=(0, 1)).sum() + _NOISE
    return float(1 - np.square(first - second).sum(axis=2).mean() / spread)
