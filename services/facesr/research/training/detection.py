"""Trains the detector: anchor assignment and losses."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from facesr.core import boxes
from facesr.core.arrays import Floats, Indices
from facesr.models import anchors
from facesr.models.catalogue import find_model
from facesr.research.training.calibration import input_ranges
from facesr.research.training.data.crops import CROP_PX, PictureSet, draw_crop
from facesr.research.training.data.shards import read_shards, read_validation
from facesr.research.training.detection_validation import average_precisions
from facesr.research.training.networks.efficientsrface import EfficientSRFace
from facesr.research.training.networks.rcan import rcan
from facesr.research.training.pretrained import load_export, load_timm, stated_recipe
from facesr.research.training.recipe import DetectorRecipe
from facesr.research.training.task import Batch, Task

BACKGROUND, IGNORED = -1, -2
B4_WEIGHTS = "efficientnet_b4.safetensors"


def assign(xyxy: Floats, ignored: Indices, grid: Floats, anchors_per_face: int) -> Indices:
    """Return, for each anchor, the row of its face, or `BACKGROUND` or `IGNORED`.

    A face takes the few anchors nearest to it in position and size, so that small faces get as
    many as large ones, which a fixed overlap threshold would not give them.
    """
    assigned = np.full(len(grid), BACKGROUND)
    if not len(xyxy):
        return assigned
    middle = boxes.centre(xyxy).astype(np.float32)
    side = np.sqrt(np.maximum(boxes.area(xyxy), 1), dtype=np.float32)
    stride = np.minimum(grid[:, 2] / 4, 32)
    distance = np.hypot(grid[:, 0] - middle[:, :1], grid[:, 1] - middle[:, 1:])
    octaves = np.abs(np.log2(np.clip(side, grid[0, 2], grid[-1, 2]))[:, None] - np.log2(grid[:, 2]))
    cost = distance / stride + 2 * octaves
    assigned[(cost[ignored] < 3.2).any(axis=0)] = IGNORED
    rows = np.flatnonzero(~ignored)
    if len(rows):
        cost = cost[rows]
        limit = np.partition(cost, anchors_per_face - 1, axis=1)[:, anchors_per_face - 1, None]
        within = distance[rows] < np.maximum(0.5 * side[rows, None], 0.8 * stride)
        cost = np.where((cost <= limit) & within, cost, np.inf)
        taken = np.isfinite(cost.min(axis=0))
        assigned[taken] = rows[cost[:, taken].argmin(axis=0)]
    return assigned


def _iou(first: Tensor, second: Tensor) -> Tensor:
    """Return the IoU of each pair of boxes, which are encoded against the same anchors."""
    half, other = first[:, 2:4].exp() / 2, second[:, 2:4].exp() / 2
    high = torch.minimum(first[:, :2] + half, second[:, :2] + other)
    low = torch.maximum(first[:, :2] - half, second[:, :2] - other)
    shared = (high - low).clamp(min=0).prod(dim=1)
    return shared / (4 * half.prod(dim=1) + 4 * other.prod(dim=1) - shared)


def teacher_loss(student: Tensor, teacher: Tensor) -> Tensor:
    """Return how far (n, anchors, 15) predictions are from a teacher's, which may have more levels."""
    teacher = teacher[:, : student.shape[1]]
    logits, scores = student[..., 0], teacher[..., 0].sigmoid()
    focal = functional.binary_cross_entropy_with_logits(logits, scores, reduction="none")
    focal = focal * (logits.sigmoid() - scores).abs()
    # The teacher's boxes mean something only where it sees a face.
    weights = scores.square() * (scores > 0.25)
    errors = functional.smooth_l1_loss(student[..., 1:], teacher[..., 1:], reduction="none", beta=0.05)
    offsets = errors[..., :4].sum(dim=2) + 0.15 * errors[..., 4:].sum(dim=2)
    return (0.5 * focal.sum() + (weights * offsets).sum()) / weights.sum().clamp(min=1)


def _load_teacher(choice: str) -> EfficientSRFace:
    path = find_model("detector", choice).path
    network = DetectorRecipe.model_validate_json(stated_recipe(path, "efficientsrface")).build()
    load_export(network, path)
    return network.eval().requires_grad_(False)


class _WithBranch(nn.Module):
    def __init__(self, network: EfficientSRFace, branch: nn.Module | None) -> None:
        super().__init__()
        self.network, self.branch = network, branch

    def forward(self, images: Tensor, rebuild: int) -> tuple[Tensor, Tensor | None]:
        levels = self.network.features(images)
        rebuilt = self.branch(levels[0][:rebuild]) if self.branch else None
        return self.network.predict(levels), rebuilt


class DetectionTask(Task):
    def __init__(self, recipe: DetectorRecipe, data: Path) -> None:
        self._sets = [PictureSet(read_shards(data / name), recipe.crops) for name in recipe.data]
        self._held_out = {name: list(read_validation(data / name)) for name in recipe.data}
        self._recipe, self._data = recipe, data
        network = recipe.build()
        if network.backbone:
            network.backbone.freeze(recipe.frozen_stages)
        branch = rcan(recipe.shape.neck_widths[0]) if recipe.phi else None
        self.network, self.trained = network, _WithBranch(network, branch)
        self._backbone = network.backbone
        self._teacher = _load_teacher(recipe.teacher) if recipe.teacher_loss else None

    def move_to(self, device: torch.device) -> None:
        super().move_to(device)
        if self._teacher:
            self._teacher.to(device).to(memory_format=torch.channels_last)

    def folded(self) -> Iterable[Tensor]:
        return self._backbone.parameters() if self._backbone else ()

    def start(self, export: Path | None) -> None:
        loaded = load_export(self.network, export) if export else set()
        if self._backbone and "backbone.stem.weight" not in loaded:
            load_timm(self._backbone.load_timm, self._data / B4_WEIGHTS, "efficientnet_b4.ra2_in1k")

    def draw(self, count: int, rng: Generator) -> Batch:
        recipe = self._recipe
        levels, shares = recipe.shape.levels, list(recipe.data.values())
        grid = anchors.anchor_grid(CROP_PX, CROP_PX)[: anchors.anchor_count(CROP_PX, CROP_PX, levels)]
        largest_px = min(1.33 * float(grid[-1, 2]), 1.2 * CROP_PX)
        crops = [draw_crop(self._sets, shares, largest_px, recipe.crops, rng) for _ in range(count)]
        assignments = np.stack(
            [assign(crop.xyxy, crop.ignored, grid, recipe.anchors_per_face) for crop in crops]
        )
        targets, sizes_px = [], []
        for crop, assigned in zip(crops, assignments, strict=True):
            rows = assigned[assigned >= 0]
            targets.append(anchors.encode(crop.xyxy[rows], crop.landmarks[rows], grid[assigned >= 0]))
            sizes_px.append(boxes.size(crop.xyxy[rows]))
        # Unweighted, crowds of tiny faces would outweigh the faces that can be recognised.
        face_weights = np.clip(np.sqrt(np.concatenate(sizes_px) / recipe.usual_face_px), 0.5, 2)
        sharp = [crop.sharp for crop in crops[: -(-count // recipe.rcan_one_in)]]
        return {
            "images": torch.from_numpy(np.stack([crop.damaged for crop in crops])),
            "sharp": torch.from_numpy(np.stack(sharp)),
            "assignments": torch.from_numpy(assignments),
            "targets": torch.from_numpy(np.vstack(targets)).float(),
            "face_weights": torch.from_numpy(face_weights).float(),
        }

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        predictions, rebuilt = self.trained(batch["images"], len(batch["sharp"]))
        positive, targets = batch["assignments"] >= 0, batch["targets"]
        logits, offsets = predictions[..., 0].float(), predictions[positive][:, 1:].float()
        face_weights = batch["face_weights"]
        count = face_weights.sum().clamp(min=1)
        overlap = _iou(offsets, targets)

        # Quality focal loss (Li et al., 2020) aims at the box's IoU, so the score ranks by fit too.
        target_scores = torch.zeros_like(logits)
        target_scores[positive] = 0.3 + 0.7 * overlap.detach()
        focal = functional.binary_cross_entropy_with_logits(logits, target_scores, reduction="none")
        weight = (batch["assignments"] != IGNORED).float()
        weight[positive] = face_weights
        focal = focal * (logits.sigmoid() - target_scores).square() * weight

        known = targets[:, 4].isfinite()
        box = functional.smooth_l1_loss(offsets[:, :4], targets[:, :4], reduction="none", beta=0.1)
        points = functional.smooth_l1_loss(offsets[known, 4:], targets[known, 4:], reduction="sum", beta=0.05)
        terms = {
            "focal": 2 * focal.sum() / count,
            "box": ((0.3 * box.sum(dim=1) + 1 - overlap) * face_weights).sum() / count,
            "landmarks": 0.08 * points / count,
        }
        if rebuilt is not None:
            sharp = batch["sharp"].permute(0, 3, 1, 2) / 127.5 - 1
            terms["rcan"] = self._recipe.phi * functional.l1_loss(rebuilt.float(), sharp)
        if self._teacher:
            taught = batch["images"][:: self._recipe.teacher_one_in]
            difference = teacher_loss(
                predictions[:: self._recipe.teacher_one_in].float(), self._teacher(taught).float()
            )
            terms["teacher"] = self._recipe.teacher_loss * difference
        return terms

    def validate(self) -> dict[str, float]:
        return {
            f"{pack}_{name}": value
            for pack, pictures in self._held_out.items()
            for name, value in average_precisions(self.network, self._recipe.facts(), pictures).items()
        }

    def ranges(self, batch: Batch) -> dict[str, tuple[float, float]]:
        """Return none for B4, which has not been tried in 8 bits."""
        return {} if self._recipe.shape.b4 else input_ranges(self.network, batch["images"])
