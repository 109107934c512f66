"""Run `python -m benchmarks --peer yunet.onnx --footage DIR [NAME...]`. It needs the `dev` extra."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from benchmarks.features import Features
from benchmarks.footage import SCENES, footage_path
from facesr.cli.output import print_table, tracked
from facesr.research.evaluation.speed import compare_on

_FEATURES = "features"
_SLOW = ("still", "500-clips", "hour")
"""The peer takes minutes on these, so it is timed on every core only."""


def main(
    peer: Annotated[Path, typer.Option(description="YuNet's ONNX file.", exists=True, resolve_path=True)],
    footage: Annotated[
        Path, typer.Option(description="A folder that keeps the synthetic videos.", resolve_path=True)
    ],
    names: Annotated[
        list[str] | None, typer.Argument(description=f"Some of: {', '.join(SCENES)}, {_FEATURES}.")
    ] = None,
) -> None:
    """Time `restore` on each kind of footage, then every other feature."""
    names = names or [*SCENES, _FEATURES]
    if unknown := set(names) - {*SCENES, _FEATURES}:
        raise typer.BadParameter(f"there is no benchmark '{min(unknown)}'")
    if scenes := [name for name in names if name in SCENES]:
        print_table(
            [
                compare_on(footage_path(name, footage), peer, 1, brief=name in _SLOW)
                | {"people": SCENES[name].all_people}
                for name in tracked("restore", scenes)
            ]
        )
    if _FEATURES in names:
        with TemporaryDirectory() as scratch:
            rows = list(Features(footage, Path(scratch), peer).rows())
        print_table(
            [
                {
                    "feature": feature,
                    "input": given,
                    "s": f"{ours:.2f}",
                    "beside": other,
                    "its s": f"{theirs:.2f}",
                }
                for feature, given, ours, other, theirs in rows
            ]
        )


typer.run(main)
