"""What the training loop needs from each kind of model."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor, nn

from facesr.research.training.data.shards import VALIDATION, Record, read_shards
from facesr.research.training.pretrained import load_export

Batch = dict[str, Tensor]


class Task(ABC):
    network: nn.Module
    """What is exported."""
    trained: nn.Module
    """The network with anything that exists only in training."""

    @abstractmethod
    def draw(self, count: int, rng: Generator) -> Batch: ...

    @abstractmethod
    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """Named, weighted terms. Their sum is minimised."""

    def start(self, export: Path | None) -> None:
        """Set a new run's first weights."""
        if export:
            load_export(self.network, export)

    def validate(self) -> dict[str, float]:
        """Scores on the people whom the packs hold out, if there are any."""
        return {}

    def ranges(self, batch: Batch) -> dict[str, tuple[float, float]]:
        """Each convolution's input range, if the network is to run in 8 bits."""
        return {}

    def batched(self, samples: Sequence[Mapping[str, NDArray[Any]]], here: bool = False) -> Batch:
        """`here` puts the batch where the network is."""
        device = next(self.network.parameters()).device if here else "cpu"
        return {
            name: torch.from_numpy(np.stack([s[name] for s in samples])).to(device) for name in samples[0]
        }


def gain_db(before: Tensor, after: Tensor, truth: Tensor) -> float:
    """In PSNR."""
    errors = [(picture.float() - truth).square().mean() + 1e-3 for picture in (before, after)]
    return 10 * float((errors[0] / errors[1]).log10())


def held_out_records(data: Path, names: Iterable[str], most: int = 128) -> list[Record]:
    """Up to `most` from each pack, evenly spread."""
    chosen = []
    for folder in (data / name / VALIDATION for name in names):
        records = list(read_shards(folder)) if any(folder.glob("*.npz")) else []
        chosen += records[:: 1 + len(records) // most]
    return chosen
