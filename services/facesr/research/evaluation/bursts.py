"""Scores upscaling methods on bursts that have a ground truth, which MLFDB calls the label."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import inf, nan
from pathlib import Path

import cv2
import numpy as np

from facesr.core.arrays import Floats, Pixels
from facesr.research.evaluation import image_metrics
from facesr.upscaling.methods import Upscaler
from facesr.upscaling.mlfdb import read_burst, read_label, read_notes

Scorer = Callable[[Pixels], dict[str, float]]
Metric = Callable[[Pixels], Scorer]
"""A metric takes a label, and returns a function that scores any number of pictures against it."""
Scores = dict[str, dict[str, Floats]]
"""`scores[method][column]` holds a value for each burst."""

FR = "FR rate"
"""The MLFDB paper's name for the distance between dlib's embeddings. It is NaN if the label has no face."""
FR_FAILED = inf
"""The FR rate when dlib finds a face in the label, but none in the picture."""


@dataclass(frozen=True)
class UpscaledBurst:
    """One burst's label, and each method's output."""

    notes: dict[str, str]
    label: Pixels
    outputs: dict[str, Pixels]


def upscale_bursts(
    folders: Iterable[Path], methods: Sequence[Upscaler], max_frames: int | None = None
) -> Iterator[UpscaledBurst]:
    """Run every method on each burst, or on its `max_frames` frames that are nearest to the anchor."""
    for folder in folders:
        burst, anchor = read_burst(folder)
        kept = sorted(sorted(range(len(burst)), key=lambda index: abs(index - anchor))[:max_frames])
        frames = [burst[index] for index in kept]
        outputs = {method.label: method(frames, kept.index(anchor)) for method in methods}
        yield UpscaledBurst(read_notes(folder), read_label(folder, burst[anchor]), outputs)


def score(bursts: Iterable[UpscaledBurst], metrics: Sequence[Metric]) -> Scores:
    values: dict[str, dict[str, list[float]]] = {}
    for burst in bursts:
        for scorer in (metric(burst.label) for metric in metrics):
            for method, picture in burst.outputs.items():
                for name, value in scorer(picture).items():
                    values.setdefault(method, {}).setdefault(name, []).append(value)
    return {method: {name: np.array(row) for name, row in rows.items()} for method, rows in values.items()}


def pixel_metrics(label: Pixels) -> Scorer:
    """Score SSIM, MSE and PSNR over the three RGB channels."""
    return lambda picture: {
        "SSIM": image_metrics.ssim(picture, label),
        "MSE": cv2.norm(picture, label, cv2.NORM_L2SQR) / label.size,
        "PSNR": cv2.PSNR(picture, label),
    }


def sharpness_metric(label: Pixels) -> Scorer:
    """Score the label's CPBD less the picture's. A picture above 0 is blurrier than the truth."""
    label_cpbd = image_metrics.cpbd(label)
    return lambda picture: {"sharpness": label_cpbd - image_metrics.cpbd(picture)}


def load_identity_metric() -> Metric:
    """Load dlib's models, and return the metric that scores the FR rate."""
    from facesr.research.evaluation.dlib_encoder import DlibEncoder

    embed = DlibEncoder().detect_and_embed

    def metric(label: Pixels) -> Scorer:
        truth = embed(label)

        def distance(picture: Pixels) -> dict[str, float]:
            if truth is None:
                return {FR: nan}
            embedding = embed(picture)
            return {FR: FR_FAILED if embedding is None else float(np.linalg.norm(embedding - truth))}

        return distance

    return metric


def identity_columns(scores: Mapping[str, Mapping[str, Floats]]) -> dict[str, dict[str, float]]:
    """Return each method's mean FR rate and its number of failures.

    "All" is the mean over the faces that dlib finds in this method's output, and "shared" is the mean over
    those that it finds in every method's.
    """
    shared = np.isfinite([rows[FR] for rows in scores.values()]).all(axis=0)

    def mean(values: Floats) -> float:
        return float(values.mean()) if len(values) else nan

    return {
        method: {
            "FR rate (all)": mean(rows[FR][np.isfinite(rows[FR])]),
            "FR rate (shared)": mean(rows[FR][shared]),
            "FR failed": int((rows[FR] == FR_FAILED).sum()),
        }
        for method, rows in scores.items()
    }
