"""`facesr train`."""

from pathlib import Path
from typing import Annotated

import typer


def train(
    recipe: Annotated[Path, typer.Argument(description="A TOML recipe, such as recipes/restorer.toml.")],
    data: Annotated[Path, typer.Option(description="The folder that holds the recipe's packed data.")],
    out: Annotated[Path, typer.Option(description="The run's folder. A checkpoint there is resumed.")],
    start_from: Annotated[Path | None, typer.Option(description="An exported model to begin with.")] = None,
    minutes: Annotated[float, typer.Option(ge=0, description="Save and stop after this long.")] = float(
        "inf"
    ),
    finish: Annotated[
        bool, typer.Option("--finish", description="Cut the recipe short so that it ends within --minutes.")
    ] = False,
    workers: Annotated[int, typer.Option(ge=0, description="Processes that prepare batches.")] = 0,
) -> None:
    """Train a recipe's network. Needs the `train` extra."""
    from facesr.research.training import loop
    from facesr.research.training.recipe import read_recipe

    def show(row: dict[str, float]) -> None:
        print("  ".join(f"{name} {value}" for name, value in row.items()), flush=True)

    plan = read_recipe(recipe)
    done = loop.train(
        plan, data, out, start_from=start_from, minutes=minutes, finish=finish, workers=workers, on_log=show
    )
    print(f"{done} of {plan.steps} steps done; the checkpoint is in {out}")
