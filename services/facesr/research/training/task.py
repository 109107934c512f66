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

from facesr.research.training.data.shards import Record, read_validation
from facesr.research.training.pretrained import load_export

Batch = dict[str, Tensor]


class Task(ABC):
    network: nn.Module
    """This part is exported."""
    trained: nn.Module
    """It holds the network, and the parts that exist only in training."""

    @abstractmethod
    def draw(self, count: int, rng: Generator) -> Batch: ...

    @abstractmethod
    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """Return named, weighted terms. Their sum is minimised."""

    def move_to(self, device: torch.device) -> None:
        self.trained.to(device).to(memory_format=torch.channels_last)

    def start(self, export: Path | None) -> None:
        """Set a new run's first weights."""
        if export:
            load_export(self.network, export)

    def folded(self) -> Iterable[Tensor]:
        """Return the pretrained weights that have batch norm folded into them."""
        return ()

    def validate(self) -> dict[str, float]:
        """Return scores on the data that the packs hold out, if there is any."""
        return {}

    def ranges(self, batch: Batch) -> dict[str, tuple[float, float]]:
        """Return each convolution's input range, if the network is to run in 8 bits."""
        return {}

    def collate(self, samples: Sequence[Mapping[str, NDArray[Any]]], on_device: bool = False) -> Batch:
        """Stack the samples. With `on_device`, the batch is put on the network's device."""
        device = next(self.network.parameters()).device if on_device else "cpu"
        return {
            name: torch.from_numpy(np.stack([s[name] for s in samples])).to(device) for name in samples[0]
        }


def gain_db(before: Tensor, after: Tensor, truth: Tensor) -> float:
    """Return the gain in PSNR."""
    errors = [(picture.float() - truth).square().mean() + 1e-3 for picture in (before, after)]
    return 10 * float((errors[0] / errors[1]).log10())


def held_out_records(data: Path, names: Iterable[str], most: int = 128) -> list[Record]:
    """Return up to `most` validation records of each pack, evenly spread."""
    chosen = []
    for name in names:
        records = list(read_validation(data / name))
        chosen += records[:: 1 + len(records) // most]
    return chosen
