"""The one training loop: seeded, resumable, on a GPU where there is one."""

import json
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from facesr.errors import OutputError
from facesr.training.checkpoint import CHECKPOINT, load_shipped, read_checkpoint, write_checkpoint
from facesr.training.detection import DetectionTask
from facesr.training.optimiser import Optimiser
from facesr.training.recipe import DetectorRecipe, Recipe
from facesr.training.task import Batch, Task

_WARM_UP_STEPS = 100
_LOG_EVERY = 100
_SAVE_EVERY_S = 60


def learning_rate(recipe: Recipe, step: int) -> float:
    falling = (recipe.steps - step) / (recipe.decay_share * recipe.steps)
    return recipe.learning_rate * min(1, (step + 1) / _WARM_UP_STEPS, falling)


class _Batches(Dataset[Batch]):
    """Each step's batch follows from the seed and the step, so a resumed run sees the same data."""

    def __init__(self, task: Task, recipe: Recipe) -> None:
        self._task, self._recipe = task, recipe

    def __getitem__(self, index: int) -> Batch:
        return self._task.draw(self._recipe.batch, np.random.default_rng([self._recipe.seed, index]))


def train(
    recipe: Recipe,
    data: Path,
    run: Path,
    *,
    start_from: Path | None = None,
    minutes: float = float("inf"),
    workers: int = 0,
    on_log: Callable[[dict[str, float]], None] = lambda _: None,
) -> int:
    """Train until the recipe's last step or for `minutes`, and return the steps done so far.

    A run folder that holds a checkpoint is resumed. `start_from` is an exported model whose
    weights a new run begins with.
    """
    deadline = time.monotonic() + 60 * minutes
    saved = read_checkpoint(run) if (run / CHECKPOINT).exists() else None
    if saved and saved.recipe.shape != recipe.shape:
        raise OutputError(f"{run} holds a run of another network; choose a new folder")
    run.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(recipe.seed)
    task = _task(recipe, data)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    model = task.trained.to(device).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = Optimiser(model, recipe.weight_decay)
    if saved:
        model.load_state_dict(saved.trained)
        optimiser.load_state_dict(saved.optimiser)
    elif start_from:
        load_shipped(task.network, start_from)
    if recipe.compile:
        model.compile()

    done = saved.steps_done if saved else 0
    steps = range(done, recipe.steps)
    batches = DataLoader(_Batches(task, recipe), batch_size=None, sampler=steps, num_workers=workers)
    totals: Counter[str] = Counter()
    logged, logged_at = done, time.monotonic()
    saved_at = logged_at
    for drawn in batches:
        batch = {name: value.to(device) for name, value in drawn.items()}
        with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
            terms = task.losses(batch)
        model.zero_grad()
        torch.autograd.backward(list(terms.values()))
        torch.nn.utils.clip_grad_norm_(model.parameters(), 5.0, error_if_nonfinite=True)
        optimiser.step(learning_rate(recipe, done))
        done += 1
        totals.update({name: value.item() for name, value in terms.items()})

        now = time.monotonic()
        last = done == recipe.steps or now > deadline
        if last or done % _LOG_EVERY == 0:
            row = {
                "step": done,
                "samples_per_s": round((done - logged) * recipe.batch / (now - logged_at), 1),
            }
            row |= {name: round(total / (done - logged), 5) for name, total in totals.items()}
            with (run / "log.jsonl").open("a") as log:
                print(json.dumps(row), file=log)
            on_log(row)
            totals, logged, logged_at = Counter(), done, now
        if last or now - saved_at > _SAVE_EVERY_S:
            write_checkpoint(run, recipe, done, task, optimiser, batch)
            saved_at = now
        if last:
            break
    return done


def _has_bfloat16(device: torch.device) -> bool:
    """In hardware. Emulated, it is several times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _task(recipe: Recipe, data: Path) -> Task:
    if isinstance(recipe, DetectorRecipe):
        return DetectionTask(recipe, data)
    from facesr.training.restoration import RestorationTask

    return RestorationTask(recipe, data)
