"""Evaluates `enhance` and `compare` by their papers' protocols."""

from pathlib import Path
from typing import Annotated

import typer

from facesr.cli.options import EnhancerOption
from facesr.cli.output import print_table


def enhance(
    videos: Annotated[
        list[Path], typer.Argument(description="Sharp clips of people whom the enhancer never saw.")
    ],
    enhancer: EnhancerOption = "rtfve",
    references: Annotated[
        bool, typer.Option(description="Give it sharp references from each clip's start.")
    ] = True,
) -> None:
    """Measure the gain of `enhance` on H.264 and H.265 at CRF 36, 40 and 44."""
    from facesr.research.evaluation.enhancing import score_enhancer

    print_table(score_enhancer(videos, enhancer, references))


def yale(
    folders: Annotated[
        list[Path], typer.Argument(description="Folders of Yale A's pictures, such as subject01.happy.")
    ],
    splits: Annotated[
        int, typer.Option(ge=1, description="Random choices of the gallery to average over.")
    ] = 3,
) -> None:
    """Measure how many faces Enhanced LFD recognises under its paper's twelve degradations."""
    from facesr.research.evaluation.yale import read_yale, score_yale

    table = score_yale(*read_yale(folders), splits)
    print_table(
        [{"": name, **{key: f"{value:.1f}" for key, value in row.items()}} for name, row in table.items()]
    )
