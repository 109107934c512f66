"""Scores upscaling methods on bursts that have a label."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import inf, nan
from pathlib import Path

import cv2
import numpy as np

from facesr.core.arrays import Floats, Pixels
from facesr.research.evaluation import pictures
from facesr.upscaling.methods import Upscaler
from facesr.upscaling.mlfdb import read_burst, read_label, read_notes

Judge = Callable[[Pixels], dict[str, float]]
Measure = Callable[[Pixels], Judge]
"""From a label to what scores pictures against it."""
Scores = dict[str, dict[str, Floats]]
"""By method and by measure, a value for each burst."""

FR = "FR rate"
FR_FAILED = inf
"""dlib sees a face in the label, and none in the picture. Where it sees none in the label: NaN."""


@dataclass(frozen=True)
class Attempt:
    """One burst, enlarged by each method."""

    notes: dict[str, str]
    label: Pixels
    made: dict[str, Pixels]


def attempts(
    folders: Iterable[Path], methods: Sequence[Upscaler], frames: int | None = None
) -> Iterator[Attempt]:
    """`frames` keeps only that many of each burst, nearest to the anchor."""
    for folder in folders:
        burst, anchor = read_burst(folder)
        kept = sorted(sorted(range(len(burst)), key=lambda place: abs(place - anchor))[:frames])
        made = {
            method.label: method([burst[place] for place in kept], kept.index(anchor)) for method in methods
        }
        yield Attempt(read_notes(folder), read_label(folder, burst[anchor]), made)


def score(made: Iterable[Attempt], measures: Sequence[Measure]) -> Scores:
    values: dict[str, dict[str, list[float]]] = {}
    for attempt in made:
        for judge in (measure(attempt.label) for measure in measures):
            for method, picture in attempt.made.items():
                for name, value in judge(picture).items():
                    values.setdefault(method, {}).setdefault(name, []).append(value)
    return {method: {name: np.array(row) for name, row in rows.items()} for method, rows in values.items()}


def pixels(label: Pixels) -> Judge:
    """Over RGB."""
    return lambda picture: {
        "SSIM": pictures.ssim(picture, label),
        "MSE": cv2.norm(picture, label, cv2.NORM_L2SQR) / label.size,
        "PSNR": cv2.PSNR(picture, label),
    }


def sharpness(label: Pixels) -> Judge:
    """The label's CPBD less the picture's: above 0 is blurrier than the truth."""
    true = pictures.cpbd(label)
    return lambda picture: {"sharpness": true - pictures.cpbd(picture)}


def identity() -> Measure:
    from facesr.identity.embedding import Encoder

    encode = Encoder().of_picture

    def against(label: Pixels) -> Judge:
        true = encode(label)

        def distance(picture: Pixels) -> dict[str, float]:
            if true is None:
                return {FR: nan}
            seen = encode(picture)
            return {FR: FR_FAILED if seen is None else float(np.linalg.norm(seen - true))}

        return distance

    return against


def identity_columns(scores: Mapping[str, Mapping[str, Floats]]) -> dict[str, dict[str, float]]:
    """By method: the FR rate over its own faces and over those of every method, and its failures."""
    everyone = np.isfinite([rows[FR] for rows in scores.values()]).all(axis=0)

    def mean(values: Floats) -> float:
        return float(values.mean()) if len(values) else nan

    return {
        method: {
            "FR rate (all)": mean(rows[FR][np.isfinite(rows[FR])]),
            "FR rate (shared)": mean(rows[FR][everyone]),
            "FR failed": int((rows[FR] == FR_FAILED).sum()),
        }
        for method, rows in scores.items()
    }
