"""Trains FaceLoss's embedder to tell people apart, with a cosine margin (Wang et al., 2018)."""

from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from facesr.core.arrays import Pixels
from facesr.research.evaluation import damage
from facesr.research.training.data.faces import MARGIN
from facesr.research.training.data.shards import read_shards
from facesr.research.training.networks.embedder import DIMENSIONS, FACE_PX
from facesr.research.training.recipe import EmbedderRecipe
from facesr.research.training.task import Batch, Task, held_out_records


class EmbeddingTask(Task):
    def __init__(self, recipe: EmbedderRecipe, data: Path) -> None:
        self._recipe = recipe
        packs = [list(read_shards(data / name)) for name in recipe.data]
        records = [record for pack in packs for record in pack]
        self._faces = [record["face"] for record in records]
        _, self._people, counts = np.unique(
            [record["person"] for record in records], return_inverse=True, return_counts=True
        )
        # Someone with hundreds of photographs must not be most of what it learns.
        weights = np.minimum(1, 12 / counts[self._people])
        by_pack = np.split(weights, np.cumsum([len(pack) for pack in packs[:-1]], dtype=int))
        shared = np.concatenate(
            [own / own.sum() * it for own, it in zip(by_pack, recipe.data.values(), strict=True)]
        )
        self._chances = shared / shared.sum()
        self._held_out = held_out_records(data, recipe.data, 1024)
        self._class_centres = nn.Linear(DIMENSIONS, len(counts), bias=False)
        self.network = recipe.build()
        self.trained = nn.ModuleDict({"network": self.network, "centres": self._class_centres})

    def draw(self, count: int, rng: Generator) -> Batch:
        rows = rng.choice(len(self._faces), count, p=self._chances)
        return self.collate(
            [{"faces": _augmented(self._faces[i], rng), "people": self._people[i]} for i in rows]
        )

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        cosines = functional.linear(
            self.network(batch["faces"]), functional.normalize(self._class_centres.weight)
        )
        margins = self._recipe.cosine_margin * functional.one_hot(batch["people"], cosines.shape[1])
        return {
            "people": functional.cross_entropy(
                self._recipe.cosine_scale * (cosines.float() - margins), batch["people"]
            )
        }

    def validate(self) -> dict[str, float]:
        """Return the AUC: the chance that one person's pictures are nearer than two strangers'."""
        people = np.array([record["person"] for record in self._held_out])
        same = torch.from_numpy(people[:, None] == people).triu(1)
        if not same.any() or len(set(people)) < 2:
            return {}
        batch = self.collate(
            [{"faces": _framed(record["face"], 1.15)} for record in self._held_out], on_device=True
        )
        vectors = self.network(batch["faces"]).cpu()
        cosines = vectors @ vectors.T
        strangers = cosines[torch.from_numpy(people[:, None] != people)].sort().values
        return {"auc": float(torch.searchsorted(strangers, cosines[same]).float().mean() / len(strangers))}


def _framed(face: Pixels, margin: float, degrees: float = 0, shift: tuple[float, ...] = (0, 0)) -> Pixels:
    middle = (len(face) - 1) / 2
    matrix = cv2.getRotationMatrix2D((middle, middle), degrees, FACE_PX * MARGIN / margin / len(face))
    matrix[:, 2] += np.array(shift) + (FACE_PX - 1) / 2 - middle
    return cv2.warpAffine(face, matrix, (FACE_PX, FACE_PX), borderMode=cv2.BORDER_REFLECT)


def _augmented(face: Pixels, rng: Generator) -> Pixels:
    """Frame the face as loosely as a burst's label may be. It is never blurred: FaceLoss must notice blur."""
    face = _framed(face, rng.uniform(0.95, 1.35), rng.normal(0, 5), tuple(rng.normal(0, 2, 2)))
    face = cv2.LUT(face, damage.tone_curve(rng, strength=0.8))
    face = damage.grey(face) if rng.random() < 0.15 else face
    return face[:, :: rng.choice([-1, 1])]
