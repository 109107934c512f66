"""Scores a detector that is in training on the pictures that its packs hold out."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from facesr.core import boxes
from facesr.detection.detector import Detector
from facesr.models.catalogue import Model
from facesr.models.facts import ModelFacts
from facesr.research.evaluation.wider import Truth, average_precision
from facesr.research.training.data.shards import Record


class _TorchRuntime:
    """Lets the product's own pyramid and NMS run on a network that has not been exported."""

    model = Model("in training", "detector", Path())
    any_shape = True
    processor = None
    description = "torch"

    def __init__(self, network: nn.Module, facts: ModelFacts) -> None:
        self._network, self.facts = network, facts

    def __call__(self, inputs: Mapping[str, NDArray[Any]]) -> NDArray[Any]:
        images = torch.tensor(inputs["images"], device=next(self._network.parameters()).device)
        return np.asarray(self._network(images).cpu())


def average_precisions(
    network: nn.Module,
    facts: ModelFacts,
    pictures: Sequence[Record],
    sizes_px: Sequence[int] = (10, 24),
    min_score: float = 0.1,
) -> dict[str, float]:
    """Return the average precision, by WIDER's protocol, on the faces of each size and larger."""
    detector, results = Detector(_TorchRuntime(network, facts)), []
    for picture in pictures:
        rgb = np.asarray(cv2.imdecode(picture["jpeg"], cv2.IMREAD_COLOR_RGB))
        # The protocol needs a box in every picture, so each gets an empty one that does not count.
        xyxy, ignored = np.vstack([picture["xyxy"], np.zeros(4)]), np.append(picture["ignored"], True)
        counted = {f"ap_{size}px": ~ignored & (boxes.size(xyxy) >= size) for size in sizes_px}
        results.append((Truth(Path(), xyxy, counted), detector.in_picture(rgb, min_score)))
    levels = dict.fromkeys(
        level for truth, _ in results for level, rows in truth.counted.items() if rows.any()
    )
    return {level: average_precision(results, level) for level in levels}
