"""Trains the re-identification network to predict a teacher's embedding of a face from a poor view of it."""

from itertools import batched, chain
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from facesr.core.arrays import Floats, Indices, Pixels
from facesr.identity.reid import DIMENSIONS, Descriptions
from facesr.research.training import reid_validation
from facesr.research.training.data.reid_views import PackedCrops, damaged, varied
from facesr.research.training.data.shards import read_shards, read_validation
from facesr.research.training.pretrained import load_export
from facesr.research.training.recipe import ReidRecipe
from facesr.research.training.task import Batch, Task


class _Projection(nn.Module):
    """Maps the teacher's embeddings to the student's: centred, then cut to their principal components.

    It is saved with the run, so that the targets stay the same if the run goes on with other shards.
    """

    mean: Tensor
    basis: Tensor

    def __init__(self, embeddings: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", embeddings.mean(dim=0))
        centred = embeddings - self.mean
        self.register_buffer(
            "basis", torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -DIMENSIONS:].clone()
        )

    def forward(self, embeddings: Tensor) -> Tensor:
        return functional.normalize((embeddings - self.mean) @ self.basis)

    def turn_toward(self, embeddings: Tensor, predictions: Tensor) -> None:
        """Rotate the components to fit a trained student's axes, by orthogonal Procrustes."""
        left, _, right = torch.linalg.svd(self(embeddings).T @ predictions)
        self.basis = self.basis @ left @ right


class ReidTask(Task):
    def __init__(self, recipe: ReidRecipe, data: Path) -> None:
        self._recipe = recipe
        self._packs = [PackedCrops.read(read_shards(data / name)) for name in recipe.data]
        self._cumulative = [np.cumsum(self._chances(pack)) for pack in self._packs]
        self._embeddings = np.vstack([pack.embedding[pack.embedded] for pack in self._packs])
        held_out = list(chain.from_iterable(read_validation(data / name) for name in recipe.data))
        self._held_out = PackedCrops.read(held_out) if held_out else None
        self._projection = _Projection(torch.from_numpy(self._embeddings))
        self.network = recipe.build()
        self.trained = nn.ModuleDict({"network": self.network, "projection": self._projection})

    def _chances(self, pack: PackedCrops) -> Floats:
        """Return each crop's chance of being drawn. A kind of crop that the pack lacks is left out."""
        recipe = self._recipe
        kinds = (
            (pack.embedded, 1 - recipe.small_face_share - recipe.non_face_share),
            (pack.is_face & ~pack.embedded, recipe.small_face_share),
            (pack.false_alarm, recipe.non_face_share / 2),
            (~pack.is_face & ~pack.false_alarm, recipe.non_face_share / 2),
        )
        chances = np.sum([rows * share / max(rows.sum(), 1) for rows, share in kinds], axis=0)
        return np.asarray(chances / chances.sum())

    @torch.no_grad()
    def start(self, export: Path | None) -> None:
        if export:
            load_export(self.network, export)
            pack = self._packs[0]
            rows = np.random.default_rng(0).permutation(np.flatnonzero(pack.embedded))[: 32 * DIMENSIONS]
            self.network.eval()
            predictions = self._described(reid_validation.views(pack, rows)).embedding
            self.network.train()
            both = self.collate([{"teacher": pack.embedding[rows], "student": predictions}], on_device=True)
            self._projection.turn_toward(both["teacher"][0], both["student"][0])

    def draw(self, count: int, rng: Generator) -> Batch:
        settings, shares = self._recipe.views, np.array(list(self._recipe.data.values()))
        samples = [
            self._sample(pack, rng) for pack in rng.choice(len(shares), count, p=shares / shares.sum())
        ]
        for group in batched(samples, settings.views_per_camera, strict=False):
            size_px = np.exp(rng.uniform(*np.log(settings.sizes_px)))
            for sample, view in zip(
                group, damaged([it["crops"] for it in group], size_px, settings, rng), strict=True
            ):
                sample["crops"] = view
        others = self._embeddings[rng.integers(len(self._embeddings), size=self._recipe.ranked_faces)]
        return self.collate(samples) | {"others": torch.from_numpy(others)}

    def _sample(self, pack_index: int, rng: Generator) -> dict[str, Pixels | Floats | Indices]:
        pack, cumulative = self._packs[pack_index], self._cumulative[pack_index]
        row, other = np.searchsorted(cumulative, rng.random(2) * cumulative[-1])
        pixels, embedding = pack.pixels[row], pack.embedding[row]
        if pack.embedded[row] and pack.embedded[other] and rng.random() < self._recipe.morph_share:
            # The embedding of a morph lies between those of its two faces, so each is a new person.
            weight = rng.uniform(0.2, 0.5)
            pixels = pack.morphed(row, other, weight)
            embedding = (1 - weight) * embedding + weight * pack.embedding[other]
        return {
            "crops": varied(pixels, pack.pixels[other], self._recipe.views, rng),
            "embedding": embedding,
            "embedded": pack.embedded[row],
            "is_face": pack.is_face[row],
        }

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        recipe, output = self._recipe, self.network(batch["crops"])
        with torch.autocast(output.device.type, enabled=False):
            predicted, quality, face = (
                output[:, :DIMENSIONS],
                output[:, DIMENSIONS],
                output[:, DIMENSIONS + 1],
            )
            embedded, is_face = batch["embedded"].float(), batch["is_face"].float()
            targets, count = self._projection(batch["embedding"]), embedded.sum().clamp(min=1)
            cosines = (predicted * targets).sum(dim=1)

            # The cosine alone settles for an average face. Ranking many faces as the teacher does keeps
            # look-alikes apart.
            gallery = torch.cat([targets[batch["embedded"]], self._projection(batch["others"])])
            logits, wanted = (recipe.ranking_scale * it @ gallery.T for it in (predicted, targets))
            ranking = functional.cross_entropy(logits, wanted.softmax(dim=1), reduction="none")

            # A face too small for the teacher has no known quality, and a non-face has none at all.
            achieved, known = cosines.detach().clamp(0, 1) * embedded, embedded + 1 - is_face
            bce = functional.binary_cross_entropy_with_logits
            return {
                "cosine": ((1 - cosines) * embedded).sum() / count,
                "ranking": recipe.ranking_loss * (ranking * embedded).sum() / count,
                "quality": recipe.quality_loss * bce(quality, achieved, known),
                "face": recipe.face_score_loss * bce(face, is_face),
            }

    def validate(self) -> dict[str, float]:
        crops = self._held_out
        return reid_validation.verification(crops, lambda it: self._described(it).embedding) if crops else {}

    def _described(self, crops: list[Pixels]) -> Descriptions:
        batches = (
            self.collate([{"crops": it} for it in few], on_device=True)
            for few in batched(crops, 128, strict=False)
        )
        return Descriptions.from_output(
            torch.cat([self.network(it["crops"]) for it in batches]).cpu().numpy()
        )
