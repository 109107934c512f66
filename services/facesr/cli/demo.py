"""`facesr demo`."""

from functools import partial
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from facesr.cli.output import plain
from facesr.cli.reporting import run_and_report


def demo(
    out: Annotated[
        Path | None,
        typer.Option(description="The folder for the clip and its result. Default: a new facesr-demo-N."),
    ] = None,
) -> None:
    """Make a small demo clip from public-domain portraits, and restore it."""
    from facesr.cases.restoring import restore
    from facesr.core.errors import OutputError
    from facesr.demo.clip import write_demo
    from facesr.files import writing_to

    out = out or next(path for number in count(1) if not (path := Path(f"facesr-demo-{number}")).exists())
    clip = out / "demo-clip.mp4"
    with writing_to(out):
        if out.exists() and any(out.iterdir()):
            raise OutputError(f"{out} is not empty; choose another folder")
        out.mkdir(parents=True, exist_ok=True)
        write_demo(clip)
    print(
        f"This is a demo: {plain(str(clip))} is made up from two public-domain portraits, not real footage."
    )
    run_and_report(partial(restore, clip, out), [clip], out)
