"""Evaluates the main job, from video to stills."""

from pathlib import Path
from typing import Annotated

import typer

from facesr.cli.options import DetectorOption, EmbedderOption, RestorerOption
from facesr.cli.output import print_table


def scenes(
    folder: Annotated[
        Path, typer.Argument(description="Videos, each with its truth in a .jsonl of the same name.")
    ],
    detector: DetectorOption = None,
) -> None:
    """Count who gets a still, and the records that are mixed, of nobody, repeats, joined or mistimed.

    NAME-ANYTHING.mp4 is taken for a copy of NAME.mp4 at another size. Several scenes are also run as one
    case, to count the groups in `people`.
    """
    from facesr.core.settings import Settings
    from facesr.research.evaluation.scenes import score_folder

    print_table(score_folder(folder, Settings.of(detector=detector)))


def likeness(
    pack: Annotated[Path, typer.Argument(description="The --out folder of `facesr dataset reid`.")],
    embedder: EmbedderOption = None,
) -> None:
    """Measure the embedder, wrong merges in `people` and `compare`'s errors, on the people PACK holds out."""
    from facesr.core.settings import Settings
    from facesr.research.evaluation.likeness import likeness_tables

    for title, rows in likeness_tables(pack, Settings.of(embedder=embedder).embedder):
        print(title)
        print_table(rows)


def footage(
    videos: Annotated[list[Path], typer.Argument(description="Unlabelled videos.")],
    peer: Annotated[Path, typer.Option(description="YuNet's ONNX file.")],
) -> None:
    """Compare the stills from unlabelled footage with the faces that YuNet sees in it."""
    from facesr.research.evaluation.footage import compare_with_peer

    print_table([{"video": video.name, **compare_with_peer(video, peer)} for video in videos])


def identity(
    folder: Annotated[
        Path, typer.Argument(description="Scenes, with a portrait of each person in reference/.")
    ],
    detector: DetectorOption = None,
    restorer: RestorerOption = None,
) -> None:
    """Measure each kind of picture's distance to the person's portrait, and `compare`'s rank-1 accuracy."""
    from facesr.core.settings import Settings
    from facesr.research.evaluation.identity import score_identity

    print_table(score_identity(folder, Settings.of(detector=detector, restorer=restorer)))
