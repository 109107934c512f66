"""Trains the re-identification network to predict a teacher's embedding of a face from a poor view of it."""

from itertools import batched, chain
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from facesr.core.arrays import Floats, Pixels
from facesr.core.errors import InputError
from facesr.identity.reid import DIMENSIONS, Descriptions
from facesr.research.training import reid_validation
from facesr.research.training.calibration import input_ranges
from facesr.research.training.data.reid_packing import SIDE_PX, PackedCrops
from facesr.research.training.data.reid_views import Draws, aligned, poor_views, synthesised
from facesr.research.training.data.shards import read_shards, read_validation
from facesr.research.training.networks import edgeface
from facesr.research.training.pretrained import load_export
from facesr.research.training.recipe import ReidRecipe
from facesr.research.training.task import Batch, Task

EDGEFACE_WEIGHTS = "edgeface_xs_q.pt"
_FITTED_FACES = 8192
"""The targets' axes are fitted to this many faces."""
_BLURRED_FACES = 1024
"""The embedding of an unrecognisable face is the mean of this many."""
_FACES_AT_ONCE = 128
_UNRECOGNISABLE_PX = 8
"""A packed crop that is shrunk to this side shows nobody in particular."""


class _Targets(nn.Module):
    """Maps the teacher's embeddings to the student's: centred, then cut to their principal components.

    It is saved with the run, so that the targets stay the same if the run goes on with other shards.
    """

    mean: Tensor
    basis: Tensor
    nobody: Tensor
    """The mean embedding of unrecognisable faces, which cluster (Deng et al., 2021)."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(edgeface.DIMENSIONS))
        self.register_buffer("basis", torch.zeros(edgeface.DIMENSIONS, DIMENSIONS))
        self.register_buffer("nobody", torch.zeros(edgeface.DIMENSIONS))

    def fit(self, sharp: Tensor, unrecognisable: Tensor) -> None:
        self.mean, self.nobody = sharp.mean(dim=0), unrecognisable.mean(dim=0)
        centred = (sharp - self.mean).cpu()
        self.basis.copy_(torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -DIMENSIONS:])

    def turn_toward(self, embeddings: Tensor, predictions: Tensor) -> None:
        """Rotate the components to fit a trained student's axes, by orthogonal Procrustes."""
        left, _, right = torch.linalg.svd(self(embeddings).cpu().T @ predictions)
        self.basis.copy_(self.basis.cpu() @ left @ right)

    def forward(self, embeddings: Tensor) -> Tensor:
        return functional.normalize((embeddings - self.mean) @ self.basis)

    def recognisability(self, embeddings: Tensor) -> Tensor:
        """Return 1 for a face that is unlike the unrecognisable ones, down to 0 for one of them."""
        return 1 - (embeddings @ self.nobody / self.nobody.square().sum()).clamp(0, 1)


class ReidTask(Task):
    """Every crop is held on the device, where the views are made and the teacher runs."""

    def __init__(self, recipe: ReidRecipe, data: Path) -> None:
        self._recipe = recipe
        packs = [PackedCrops.read(read_shards(data / name)) for name in recipe.data]
        shares = list(recipe.data.values())
        self._faces = _cumulative([[pack.identifiable] for pack in packs], shares, [1])
        if not self._faces[-1]:
            raise InputError(f"the packs in {data} hold no face that is large enough for the teacher")
        kinds = [
            [it.is_face & ~it.identifiable, it.false_alarm, ~it.is_face & ~it.false_alarm] for it in packs
        ]
        kind_shares = [recipe.small_face_share, *[recipe.non_face_share / 2] * 2]
        self._others = _cumulative(kinds, shares, kind_shares)
        self._is_face = np.concatenate([pack.is_face for pack in packs])
        self._pixels = torch.cat([torch.from_numpy(pack.pixels) for pack in packs])
        self._landmarks = torch.view_as_complex(torch.cat([torch.from_numpy(it.landmarks) for it in packs]))
        held_out = list(chain.from_iterable(read_validation(data / name) for name in recipe.data))
        self._held_out = PackedCrops.read(held_out) if held_out else None
        self._teacher, self._targets = edgeface.load_edgeface(data / EDGEFACE_WEIGHTS), _Targets()
        self._cache = torch.full((len(self._pixels), edgeface.DIMENSIONS), torch.nan)
        self.network = recipe.build()
        self.trained = nn.ModuleDict({"network": self.network, "targets": self._targets})

    def move_to(self, device: torch.device) -> None:
        super().move_to(device)
        self._teacher.move_to(device)
        self._pixels, self._landmarks = self._pixels.to(device), self._landmarks.to(device)
        self._cache = self._cache.to(device)

    @torch.no_grad()
    def start(self, export: Path | None) -> None:
        faces = np.flatnonzero(np.diff(self._faces, prepend=0))
        rows = torch.from_numpy(np.random.default_rng(0).permutation(faces)[:_FITTED_FACES])
        sharp = torch.cat([self._cached_embeddings(few) for few in torch.split(rows, _FACES_AT_ONCE)])
        unrecognisable = []
        for few in torch.split(rows[:_BLURRED_FACES], _FACES_AT_ONCE):
            shrunk = functional.adaptive_avg_pool2d(self._pictures(few), _UNRECOGNISABLE_PX)
            blurred = functional.interpolate(shrunk, SIDE_PX, mode="bicubic")
            unrecognisable.append(self._embedded(blurred, self._landmarks[few]))
        self._targets.fit(sharp, torch.cat(unrecognisable))
        if export:
            load_export(self.network, export)
            self.network.eval()
            predictions = self._embed(reid_validation.views(self._pixels[rows].cpu().numpy()))
            self.network.train()
            self._targets.turn_toward(sharp, torch.from_numpy(predictions))

    def draw(self, count: int, rng: Generator) -> Batch:
        recipe = self._recipe
        other_count = (
            round(count * (recipe.small_face_share + recipe.non_face_share)) if self._others[-1] else 0
        )
        faces, others = (
            np.searchsorted(cumulative, rng.random(size) * cumulative[-1], side="right")
            for cumulative, size in (
                (self._faces, max((count - other_count) // recipe.views.per_face, 1)),
                (self._others, other_count),
            )
        )
        drawn = {
            "faces": faces,
            "others": others,
            "is_face": self._is_face[others],
            "seed": rng.integers(2**62),
        }
        return {name: torch.tensor(value) for name, value in drawn.items()}

    @torch.no_grad()
    def views(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return a batch's crops, and the teacher's embedding for each of the first ones."""
        recipe, device = self._recipe, self._pixels.device
        with torch.autocast(device.type, enabled=False):
            draws, rows = Draws(int(batch["seed"]), device), batch["faces"]
            faces, landmarks = self._pictures(rows), self._landmarks[rows]
            if recipe.synthesis.morph_share or recipe.synthesis.warp_share:
                faces = synthesised(faces, landmarks, recipe.synthesis, draws)
                embeddings = self._embedded(faces, landmarks)
            else:
                embeddings = self._cached_embeddings(rows)
            pictures = torch.cat([*[faces] * recipe.views.per_face, self._pictures(batch["others"])])
            return poor_views(pictures, recipe.views, draws), embeddings.repeat(recipe.views.per_face, 1)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        recipe, (crops, embeddings) = self._recipe, self.views(batch)
        output, count = self.network(crops), len(embeddings)
        with torch.autocast(output.device.type, enabled=False):
            predicted, (quality, face) = output[:count, :DIMENSIONS], output[:, DIMENSIONS:].T
            targets = self._targets(embeddings)
            cosines = (predicted * targets).sum(dim=1)

            # The cosine alone settles for an average face. Ranking many faces as the teacher does keeps
            # look-alikes apart.
            gallery = targets[: len(batch["faces"])]
            logits, wanted = (recipe.ranking_scale * it @ gallery.T for it in (predicted, targets))
            ranking = functional.cross_entropy(logits, wanted.softmax(dim=1))

            # A face too small for the teacher has no known quality, and a non-face has none at all.
            is_face, ones = batch["is_face"].float(), torch.ones_like(cosines)
            achieved = cosines.detach().clamp(0, 1) * self._targets.recognisability(embeddings)
            wanted_quality, known = torch.cat([achieved, 0 * is_face]), torch.cat([ones, 1 - is_face])
            bce = functional.binary_cross_entropy_with_logits
            return {
                "cosine": 1 - cosines.mean(),
                "ranking": recipe.ranking_loss * ranking,
                "quality": recipe.quality_loss * bce(quality, wanted_quality, known),
                "face": recipe.face_score_loss * bce(face, torch.cat([ones, is_face])),
            }

    def validate(self) -> dict[str, float]:
        return reid_validation.verification(self._held_out, self._embed) if self._held_out else {}

    def ranges(self, batch: Batch) -> dict[str, tuple[float, float]]:
        return input_ranges(self.network, self.views(batch)[0])

    def _pictures(self, rows: Tensor) -> Tensor:
        return self._pixels[rows].permute(0, 3, 1, 2).contiguous().float()

    def _embedded(self, pictures: Tensor, landmarks: Tensor) -> Tensor:
        return functional.normalize(self._teacher(aligned(pictures, landmarks)))

    def _cached_embeddings(self, rows: Tensor) -> Tensor:
        """Return the teacher's embeddings of unchanged faces. On a CPU it costs more than the student."""
        rows = rows.to(self._cache.device)
        new = rows[self._cache[rows, 0].isnan()]
        if len(new):
            self._cache[new] = self._embedded(self._pictures(new), self._landmarks[new])
        return self._cache[rows]

    def _embed(self, crops: list[Pixels]) -> Floats:
        parts = batched(crops, _FACES_AT_ONCE, strict=False)
        rows = [self.network(torch.tensor(np.stack(few), device=self._pixels.device)) for few in parts]
        return Descriptions.from_output(torch.cat(rows).cpu().numpy()).embedding


def _cumulative(kinds: list[list[Floats]], pack_shares: list[float], kind_shares: list[float]) -> Floats:
    """Return the running sum of each crop's chance. `kinds` has, for each pack, a mask of each kind."""
    chances = [
        pack_share
        * sum(mask * share / max(mask.sum(), 1) for mask, share in zip(masks, kind_shares, strict=True))
        for masks, pack_share in zip(kinds, pack_shares, strict=True)
    ]
    return np.cumsum(np.hstack(chances))
