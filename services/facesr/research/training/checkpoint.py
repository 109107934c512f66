"""A run's saved state."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from facesr.core.errors import InputError
from facesr.research.training.optimiser import Optimiser
from facesr.research.training.recipe import RECIPE, Recipe
from facesr.research.training.task import Batch, Task

CHECKPOINT = "checkpoint.pt"


@dataclass(frozen=True)
class Checkpoint:
    recipe: Recipe
    steps_done: int
    network: dict[str, Tensor]
    trained: dict[str, Tensor]
    optimiser: dict[str, Any]
    ranges: dict[str, tuple[float, float]]


def write_checkpoint(
    run: Path, recipe: Recipe, steps_done: int, task: Task, optimiser: Optimiser, batch: Batch
) -> None:
    state = {
        "recipe": recipe.model_dump(),
        "steps_done": steps_done,
        "network": task.network.state_dict(),
        "trained": task.trained.state_dict(),
        "optimiser": optimiser.state_dict(),
        "ranges": task.ranges(batch),
    }
    partial = run / f"{CHECKPOINT}.partial"
    torch.save(state, partial)
    partial.replace(run / CHECKPOINT)


def read_checkpoint(run: Path) -> Checkpoint:
    if not (run / CHECKPOINT).is_file():
        raise InputError(f"{run} holds no {CHECKPOINT}; name the --out folder of `facesr train`")
    state = torch.load(run / CHECKPOINT, map_location="cpu", weights_only=True)
    return Checkpoint(**state | {"recipe": RECIPE.validate_python(state["recipe"])})
