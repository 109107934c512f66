"""Trains the restorer."""

from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from facesr.arrays import Pixels
from facesr.models.shapes import MAX_FRAMES
from facesr.stages.align import enlarge
from facesr.training.data.shards import Record, read_shards
from facesr.training.networks.unet_geu2 import UNetGEU2
from facesr.training.recipe import RestorerRecipe
from facesr.training.task import Batch

_ERROR_FLOOR = 6.0
"""Squared error below which a picture's gain stops counting for more: about 40 dB."""


class RestorationTask:
    def __init__(self, recipe: RestorerRecipe, data: Path) -> None:
        self._records: list[Record] = []
        chances = []
        for name, share in recipe.data.items():
            records = list(read_shards(data / name))
            weights = np.where([record["paper"] for record in records], recipe.paper_weight, 1.0)
            self._records += records
            chances.append(weights / weights.sum() * share / sum(recipe.data.values()))
        self._chances = np.concatenate(chances)
        self.network: nn.Module = UNetGEU2(recipe.shape)
        self.trained: nn.Module = self.network

    def draw(self, count: int, rng: Generator) -> Batch:
        records = [self._records[i] for i in rng.choice(len(self._records), count, p=self._chances)]
        samples = [_sample(record, records[i - 1]["label"], rng) for i, record in enumerate(records)]
        names = ("frames", "usable", "label")
        return {name: torch.from_numpy(np.stack([s[i] for s in samples])) for i, name in enumerate(names)}

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        correction = self.trained(batch["frames"], batch["usable"]).float()
        error = batch["frames"][:, 0] + correction - batch["label"]
        # The log weighs each picture as PSNR does, so the worst ones do not drown the rest.
        return {"pixels": (error.square().mean((1, 2, 3)) + _ERROR_FLOOR).log().mean() / 2}

    def ranges(self, batch: Batch) -> dict[str, tuple[float, float]]:
        """None: rounding would show in the picture."""
        return {}


def _sample(record: Record, stranger: Pixels, rng: Generator) -> tuple[Pixels, Pixels, Pixels]:
    held = len(record["frames"])
    count = held if rng.random() < 0.8 else rng.integers(1, held + 1)
    chosen = [0, *rng.permutation(np.arange(1, held))[: count - 1]]
    warps = record["warps"][chosen]
    if rng.random() < 0.05:
        warps[1:, :, 2] += rng.normal(0, 0.4, (count - 1, 2))
    frames = enlarge(record["frames"][chosen], warps, record["flows"][chosen])
    if count > 1 and rng.random() < 0.08:
        # Part of another face passes through a frame. The network must learn to leave it out.
        x, y = rng.integers(-24, 48, 2)
        covered = np.s_[max(y, 0) : y + 40, max(x, 0) : x + 40]
        frames[rng.integers(1, count)][covered] = stranger[covered]
    usable = np.arange(MAX_FRAMES) < count
    frames, label = frames[np.arange(MAX_FRAMES) * usable], record["label"]
    # Nearest-neighbour shrinking shifts the paper's bursts one way, which a mirror would hide.
    if not record["paper"] and rng.random() < 0.5:
        frames, label = frames[:, :, ::-1], label[:, ::-1]
    return frames, usable.astype(np.float32), label
