"""Trains RTFVE on patches of compressed faces."""

from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from facesr.enhancement.references import warp_references
from facesr.enhancement.settings import ENHANCEMENT
from facesr.models.shapes import ENHANCER_CELL_PX
from facesr.research.training.data.shards import Record, read_shards
from facesr.research.training.losses import PictureLosses
from facesr.research.training.recipe import EnhancerRecipe
from facesr.research.training.task import Batch, Task, gain_db, held_out_records


class EnhancementTask(Task):
    def __init__(self, recipe: EnhancerRecipe, data: Path) -> None:
        self._recipe = recipe
        self._sets = [
            [
                record
                for record in read_shards(data / name)
                if min(record["maps"].shape[1:3]) >= recipe.patch_cells
            ]
            for name in recipe.data
        ]
        self._shares = np.array(list(recipe.data.values())) / sum(recipe.data.values())
        self._held_out = held_out_records(data, recipe.data, 48)
        self._rtfve, self._losses = recipe.build(), PictureLosses(recipe, data)
        self.network = self._rtfve
        self.trained = nn.ModuleDict({"network": self.network, "losses": self._losses})

    def draw(self, count: int, rng: Generator) -> Batch:
        sets = (self._sets[i] for i in rng.choice(len(self._sets), count, p=self._shares))
        records = [records[rng.integers(len(records))] for records in sets]
        reference_count = int(rng.integers(1, ENHANCEMENT.max_references + 1))
        # Given a stranger as its reference, the network must learn to take nothing from her.
        owners = [records[i - 1] if rng.random() < 0.05 else record for i, record in enumerate(records)]
        return self.collate(
            [_patch(*pair, reference_count, self._recipe, rng) for pair in zip(records, owners, strict=True)]
        )

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        return dict(self._losses(self._enhanced(batch), batch["truth"].float()))

    def validate(self) -> dict[str, float]:
        gains = []
        for record in self._held_out:
            batch = self.collate(
                [record | warp_references(record["references"], record["maps"])], on_device=True
            )
            gains.append(gain_db(batch["frame"], self._enhanced(batch), batch["truth"]))
        return {"db": float(np.mean(gains))} if gains else {}

    def _enhanced(self, batch: Batch) -> Tensor:
        references, warped, places = (
            batch[name].flatten(0, 1) for name in ("references", "warped", "places")
        )
        correction = self._rtfve.enhance(
            batch["frame"], warped, self._rtfve.reference_features(references), places
        )
        return torch.add(batch["frame"], correction.float())


def _patch(
    record: Record, owner: Record, reference_count: int, recipe: EnhancerRecipe, rng: Generator
) -> Record:
    """Return a square of the frame, with the part of each of `owner`'s references that it maps to."""
    row, column = (rng.integers(side - recipe.patch_cells + 1) for side in record["maps"].shape[1:3])
    cells = np.s_[row : row + recipe.patch_cells, column : column + recipe.patch_cells]
    pixels = tuple(slice(span.start * ENHANCER_CELL_PX, span.stop * ENHANCER_CELL_PX) for span in cells)
    channels = rng.permutation(3) if rng.random() < 0.2 else np.arange(3)
    references, maps = [], []
    for number in np.resize(rng.permutation(len(record["maps"])), reference_count):
        where = record["maps"][number][cells]
        corner = np.rint(where.mean(axis=(0, 1)) - recipe.reference_px / 2)
        source = owner["references"][number % len(owner["references"])]
        middle = (corner + (recipe.reference_px - 1) / 2).tolist()
        references.append(
            cv2.getRectSubPix(source, (recipe.reference_px, recipe.reference_px), middle).take(channels, 2)
        )
        maps.append(where - corner)
    pictures = {name: record[name][pixels].take(channels, 2) for name in ("frame", "truth")}
    return pictures | {"references": np.stack(references)} | warp_references(references, np.stack(maps))
