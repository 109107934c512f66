"""Builds the MLFDB paper's Tables 2 and 3, and its contact sheet."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from facesr.core.arrays import Pixels
from facesr.research.evaluation.bursts import Scores, UpscaledBurst, identity_columns

Table = Mapping[str, Mapping[str, float]]
"""A cell is `table[method][column]`."""

_HIGHER_IS_BETTER = ("SSIM", "PSNR")
_SUMMED = ("SSIM", "MSE", "PSNR", "sharpness", "FR rate (shared)", "FR failed")
_CELL_PX, _HEADING_PX = 128, 36


def means(scores: Scores) -> Table:
    """Return Table 2, which holds each method's mean scores."""
    identity = identity_columns(scores)
    return {
        method: {name: float(rows[name].mean()) for name in _SUMMED[:4]} | identity[method]
        for method, rows in scores.items()
    }


def penalties(table: Table) -> Table:
    """Return Table 3, which scales each column from 0 for the best to 1 for the worst, and sums them."""
    values = np.abs([[row[name] for name in _SUMMED] for row in table.values()])
    values *= [-1 if name in _HIGHER_IS_BETTER else 1 for name in _SUMMED]
    scaled = np.nan_to_num((values - values.min(axis=0)) / np.maximum(np.ptp(values, axis=0), 1e-12))
    return {
        method: dict(zip(_SUMMED, row, strict=True)) | {"sum": sum(row)}
        for method, row in zip(table, scaled.tolist(), strict=True)
    }


def contact_sheet(bursts: Sequence[UpscaledBurst]) -> Pixels:
    """Draw a row for each burst, with every method's output and then the label."""

    def heading(label: str) -> Pixels:
        strip = np.full((_HEADING_PX, _CELL_PX, 3), 255, np.uint8)
        for line, words in enumerate(label.split(" ", 1), start=1):
            cv2.putText(strip, words, (3, 15 * line), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (0, 0, 0))
        return strip

    def cell(rgb: Pixels) -> Pixels:
        return cv2.resize(rgb, (_CELL_PX, _CELL_PX), interpolation=cv2.INTER_NEAREST)

    rows = [[cell(rgb) for rgb in (*burst.outputs.values(), burst.label)] for burst in bursts]
    return np.vstack(
        [np.hstack(row) for row in ([heading(label) for label in (*bursts[0].outputs, "truth")], *rows)]
    )
