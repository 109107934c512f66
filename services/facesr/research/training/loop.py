"""The one training loop: seeded, resumable, on a GPU where there is one."""

import json
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from facesr.core.errors import OutputError
from facesr.research.training.checkpoint import CHECKPOINT, read_checkpoint, write_checkpoint
from facesr.research.training.curves import LOG, draw_curves
from facesr.research.training.detection import DetectionTask
from facesr.research.training.enhancement import EnhancementTask
from facesr.research.training.optimiser import Optimiser
from facesr.research.training.recipe import DetectorRecipe, EnhancerRecipe, Recipe, ReidRecipe
from facesr.research.training.reid import ReidTask
from facesr.research.training.restoration import RestorationTask
from facesr.research.training.task import Batch, Task


def learning_rate(recipe: Recipe, step: int, time_left_share: float = 1) -> float:
    falling = min(1 - step / recipe.steps, max(time_left_share, 0)) / recipe.decay_share
    return recipe.learning_rate * min(1, (step + 1) / recipe.warm_up_steps, falling)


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
    finish: bool = False,
    workers: int = 0,
    on_log: Callable[[dict[str, float]], None] = lambda _: None,
    log_every: int = 100,
    validate_every: int = 1000,
    save_every_s: float = 60,
) -> int:
    """Train until the recipe's last step or for `minutes`, and return the steps done so far.

    A run folder that holds a checkpoint is resumed. `start_from` is an exported model whose
    weights a new run begins with. With `finish`, the rate reaches zero by the end of `minutes`, and the
    recipe is cut to the steps that fitted. `log_every` and `validate_every` are in steps, and the second
    is a multiple of the first.
    """
    deadline = time.monotonic() + 60 * minutes
    saved = read_checkpoint(run) if (run / CHECKPOINT).exists() else None
    if saved and (saved.recipe.network, saved.recipe.shape) != (recipe.network, recipe.shape):
        raise OutputError(f"{run} holds a run of another network; choose a new folder")
    run.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(recipe.seed)
    task = _task(recipe, data)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    task.move_to(device)
    model = task.trained
    precision = torch.bfloat16 if _has_bfloat16(device) else torch.float32
    optimiser = Optimiser(model, recipe.weight_decay, precision, task.folded())
    if saved and saved.trained.keys() != model.state_dict().keys():
        raise OutputError(f"{run} holds a run with other layers or losses; export it, and use --start-from")
    if saved:
        model.load_state_dict(saved.trained)
        optimiser.load_state_dict(saved.optimiser)
    else:
        task.start(start_from)
    if recipe.compile:
        (model if isinstance(task, DetectionTask) else task.network).compile()

    done = saved.steps_done if saved else 0
    steps = range(done, recipe.steps)
    batches = DataLoader(
        _Batches(task, recipe),
        batch_size=None,
        sampler=steps,
        num_workers=workers,
        pin_memory=device.type == "cuda",
    )
    totals: dict[str, Tensor] = {}
    logged, logged_at = done, time.monotonic()
    started_at = saved_at = now = logged_at
    for drawn in batches:
        batch = {name: value.to(device, non_blocking=True) for name, value in drawn.items()}
        with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
            terms = task.losses(batch)
        model.zero_grad()
        torch.autograd.backward(list(terms.values()))
        torch.nn.utils.clip_grad_norm_(model.parameters(), 5.0, error_if_nonfinite=True)
        time_left_share = 1 - (now - started_at) / max(deadline - started_at, 1e-3) if finish else 1
        optimiser.step(learning_rate(recipe, done, time_left_share))
        done += 1
        totals = {name: value.detach() + totals.get(name, 0) for name, value in terms.items()}

        now = time.monotonic()
        last = done == recipe.steps or now > deadline
        if last and finish:
            recipe = recipe.model_copy(update={"steps": done})
        if last or done % log_every == 0:
            step_s = (now - logged_at) / (done - logged)
            row = {"step": done, "samples_per_s": round(recipe.batch / step_s, 1)}
            row["minutes_left"] = round((recipe.steps - done) * step_s / 60, 1)
            row |= {name: round(total.item() / (done - logged), 5) for name, total in totals.items()}
            if last or done % validate_every == 0:
                row |= _validation_scores(task)
            with (run / LOG).open("a") as log:
                print(json.dumps(row), file=log)
            on_log(row)
            totals, logged, logged_at = {}, done, now
        if last or now - saved_at > save_every_s:
            write_checkpoint(run, recipe, done, task, optimiser, batch)
            draw_curves(run)
            saved_at = now
        if last:
            break
    return done


def _has_bfloat16(device: torch.device) -> bool:
    """Tell whether the hardware has bfloat16. Emulated, it is several times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@torch.no_grad()
def _validation_scores(task: Task) -> dict[str, float]:
    task.network.eval()
    with torch.compiler.set_stance("force_eager"):
        scores = task.validate()
    task.network.train()
    return {f"validation_{name}": round(value, 3) for name, value in scores.items()}


def _task(recipe: Recipe, data: Path) -> Task:
    match recipe:
        case DetectorRecipe():
            return DetectionTask(recipe, data)
        case ReidRecipe():
            return ReidTask(recipe, data)
        case EnhancerRecipe():
            return EnhancementTask(recipe, data)
    return RestorationTask(recipe, data)
