"""PSNR of an upscaling method on bursts that have a label."""

from pathlib import Path

import cv2
import numpy as np

from facesr.api.upscaling import upscaler
from facesr.errors import InputError
from facesr.media.mlfdb import burst_folders, read_burst
from facesr.media.stills import read_still


def score_methods(bursts: Path, methods: list[str]) -> dict[str, float]:
    """Each method's PSNR in dB: over RGB, per picture, then averaged."""
    upscalers = {method: upscaler(method) for method in methods}
    scores: dict[str, list[float]] = {method: [] for method in methods}
    for folder in burst_folders(bursts):
        label = read_still(next(folder.glob("label.*"), folder / "label.png")).rgb
        frames, anchor = read_burst(folder)
        for method, enlarge in upscalers.items():
            picture = enlarge(frames, anchor)
            if picture.shape != label.shape:
                raise InputError(f"{folder}: the label must be twice the size of img_4")
            scores[method].append(cv2.PSNR(picture, label))
    return {method: float(np.mean(values)) for method, values in scores.items()}
