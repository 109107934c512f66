"""`facesr export`."""

from pathlib import Path
from typing import Annotated

import typer


def export(
    run: Annotated[Path, typer.Argument(help="The --out folder of `facesr train`.")],
    out: Annotated[Path, typer.Option(help="A new .onnx file.")],
) -> None:
    """Export a trained network for `restore`, `detect` and `upscale`. Needs the `train` extra."""
    from facesr.training import export

    export.export(run, out)
    print(f"Wrote {out}, {out.stat().st_size / 1e6:.1f} MB.")
