"""Trains the re-identification network to predict a teacher's embedding of a face from a poor view of it."""

from itertools import batched, chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from facesr.core.arrays import Floats, Pixels
from facesr.core.errors import InputError
from facesr.identity.description import Description
from facesr.models.shapes import EMBEDDING_DIMENSIONS
from facesr.research.training import reid_validation
from facesr.research.training.data.reid_packing import SIDE_PX, PackedCrops
from facesr.research.training.data.reid_views import Draws, aligned, mirrored, poor_views, poses, synthesised
from facesr.research.training.data.shards import read_shards, read_validation
from facesr.research.training.networks import edgeface
from facesr.research.training.networks.reid import ALIGNED_PX, ReidNetwork, trunk_input
from facesr.research.training.pretrained import load_export
from facesr.research.training.recipe import ReidRecipe
from facesr.research.training.reid_hints import HintError, taught
from facesr.research.training.task import Batch, Task

EDGEFACE_WEIGHTS = "edgeface_xs_q.pt"
_FITTED_FACES = 4096
"""The targets' axes are fitted to this many faces."""
_BLURRED_FACES = 512
"""The embedding of an unrecognisable face is the mean of this many."""
_WEIGHED_FACES = 256
"""The hints are weighed by the gradients at this many faces."""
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
        self.register_buffer("basis", torch.zeros(edgeface.DIMENSIONS, EMBEDDING_DIMENSIONS))
        self.register_buffer("nobody", torch.zeros(edgeface.DIMENSIONS))

    def fit(self, sharp: Tensor, unrecognisable: Tensor) -> None:
        self.mean, self.nobody = sharp.mean(dim=0), unrecognisable.mean(dim=0)
        centred = (sharp - self.mean).cpu()
        self.basis.copy_(torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -EMBEDDING_DIMENSIONS:])

    def turn_toward(self, embeddings: Tensor, predictions: Tensor) -> None:
        """Rotate the components to fit a trained student's axes, by orthogonal Procrustes."""
        left, _, right = torch.linalg.svd(self(embeddings).cpu().T @ predictions)
        self.basis.copy_(self.basis.cpu() @ left @ right)

    def forward(self, embeddings: Tensor) -> Tensor:
        return functional.normalize((embeddings - self.mean) @ self.basis)

    def recognisability(self, embeddings: Tensor) -> Tensor:
        """Return 1 for a face that is unlike the unrecognisable ones, down to 0 for one of them."""
        return 1 - (embeddings @ self.nobody / self.nobody.square().sum()).clamp(0, 1)


class _Lesson(NamedTuple):
    sharp: Tensor
    """The aligned faces that the teacher saw."""
    embeddings: Tensor
    hints: list[Tensor]
    crops: Tensor
    """Each view of those faces in turn, and then the other crops."""
    poses: Tensor
    """The true pose in each of those views."""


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
        self.network: ReidNetwork = recipe.build()
        self.trained = nn.ModuleDict({"network": self.network, "targets": self._targets})

    def move_to(self, device: torch.device) -> None:
        super().move_to(device)
        self._teacher.move_to(device)
        self._pixels, self._landmarks = self._pixels.to(device), self._landmarks.to(device)
        rows = self._some_faces(_WEIGHED_FACES)
        self._hint_error = HintError(self._teacher, aligned(self._pictures(rows), self._landmarks[rows]))

    @torch.no_grad()
    def start(self, export: Path | None) -> None:
        rows = self._some_faces(_FITTED_FACES)
        sharp = torch.cat(
            [self._embedded(self._pictures(few), few) for few in torch.split(rows, _FACES_AT_ONCE)]
        )
        unrecognisable = []
        for few in torch.split(rows[:_BLURRED_FACES], _FACES_AT_ONCE):
            shrunk = functional.adaptive_avg_pool2d(self._pictures(few), _UNRECOGNISABLE_PX)
            blurred = functional.interpolate(shrunk, SIDE_PX, mode="bicubic")
            unrecognisable.append(self._embedded(blurred, few))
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
    def _lesson(self, batch: Batch) -> _Lesson:
        recipe, device = self._recipe, self._pixels.device
        with torch.autocast(device.type, enabled=False):
            draws, rows = Draws(int(batch["seed"]), device), torch.cat([batch["faces"], batch["others"]])
            pictures, landmarks = mirrored(self._pictures(rows), self._landmarks[rows], draws)
            count, views = len(batch["faces"]), recipe.views.per_face
            faces = synthesised(pictures[:count], landmarks[:count], recipe.synthesis, draws)
            sharp = aligned(faces, landmarks[:count])
            crops, seen_landmarks = poor_views(
                torch.cat([*[faces] * views, pictures[count:]]),
                torch.cat([*[landmarks[:count]] * views, landmarks[count:]]),
                recipe.views,
                draws,
            )
            return _Lesson(
                sharp, *taught(self._teacher, sharp), crops, poses(seen_landmarks[: count * views])
            )

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        recipe, lesson = self._recipe, self._lesson(batch)
        count, views = len(lesson.poses), recipe.views.per_face
        if recipe.teacher_forcing:
            _, pose, face = self.network.locator(lesson.crops.permute(0, 3, 1, 2).float())
            sharp = trunk_input(functional.adaptive_avg_pool2d(lesson.sharp.permute(0, 3, 1, 2), ALIGNED_PX))
            given = [sharp, *lesson.hints[:-1]]
            features = [part(it) for part, it in zip(self.network.parts, given, strict=True)]
            predicted, quality = self.network.embedded(lesson.hints[-1]), None
            hints, embeddings = lesson.hints, lesson.embeddings
        else:
            rows, pose, features = self.network.with_features(lesson.crops)
            predicted, (quality, face) = rows[:count, :EMBEDDING_DIMENSIONS], rows[:, EMBEDDING_DIMENSIONS:].T
            features, hints = (
                [it[:count] for it in features],
                [torch.cat([it] * views) for it in lesson.hints],
            )
            embeddings = lesson.embeddings.repeat(views, 1)
        with torch.autocast(pose.device.type, enabled=False):
            targets, is_face = self._targets(embeddings), batch["is_face"].float()
            cosines, ones = (predicted * targets).sum(dim=1), torch.ones_like(lesson.poses[:, 0])
            bce = functional.binary_cross_entropy_with_logits
            terms = {
                "cosine": 1 - cosines.mean(),
                "hints": recipe.hint_loss * self._hint_error(features, hints).mean(),
                "pose": recipe.pose_loss * functional.smooth_l1_loss(pose[:count], lesson.poses, beta=0.02),
                "face": recipe.face_score_loss * bce(face, torch.cat([ones, is_face])),
            }
            if quality is None:
                return terms

            # The cosine alone settles for an average face. Ranking many faces as the teacher does keeps
            # look-alikes apart.
            gallery = targets[: len(batch["faces"])]
            logits, wanted = (recipe.ranking_scale * it @ gallery.T for it in (predicted, targets))
            ranking = functional.cross_entropy(logits, wanted.softmax(dim=1))

            # A face too small for the teacher has no known quality, and a non-face has none at all.
            achieved = cosines.detach().clamp(0, 1) * self._targets.recognisability(embeddings)
            wanted_quality, known = torch.cat([achieved, 0 * is_face]), torch.cat([ones, 1 - is_face])
            return terms | {
                "ranking": recipe.ranking_loss * ranking,
                "quality": recipe.quality_loss * bce(quality, wanted_quality, known),
            }

    def validate(self) -> dict[str, float]:
        return reid_validation.verification(self._held_out, self._embed) if self._held_out else {}

    def _some_faces(self, count: int) -> Tensor:
        """Return the rows of the same faces on every call."""
        faces = np.flatnonzero(np.diff(self._faces, prepend=0))
        return torch.from_numpy(np.random.default_rng(0).permutation(faces)[:count])

    def _pictures(self, rows: Tensor) -> Tensor:
        return self._pixels[rows].permute(0, 3, 1, 2).contiguous().float()

    def _embedded(self, pictures: Tensor, rows: Tensor) -> Tensor:
        return taught(self._teacher, aligned(pictures, self._landmarks[rows]))[0]

    def _embed(self, crops: list[Pixels]) -> Floats:
        parts = batched(crops, _FACES_AT_ONCE, strict=False)
        rows = [self.network(torch.tensor(np.stack(few), device=self._pixels.device)) for few in parts]
        return np.array([Description.from_output(row).embedding for row in torch.cat(rows).cpu().numpy()])


def _cumulative(kinds: list[list[Floats]], pack_shares: list[float], kind_shares: list[float]) -> Floats:
    """Return the running sum of each crop's chance. `kinds` has, for each pack, a mask of each kind."""
    chances = [
        pack_share
        * sum(mask * share / max(mask.sum(), 1) for mask, share in zip(masks, kind_shares, strict=True))
        for masks, pack_share in zip(kinds, pack_shares, strict=True)
    ]
    return np.cumsum(np.hstack(chances))
