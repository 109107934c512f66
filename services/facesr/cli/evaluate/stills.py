"""Evaluates the main job, from video to stills."""

from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from facesr.cli.options import DetectorOption, RestorerOption
from facesr.cli.output import print_table


def scenes(
    folder: Annotated[
        Path, typer.Argument(description="Videos, each with its truth in a .jsonl of the same name.")
    ],
    detector: DetectorOption = None,
) -> None:
    """Count who gets a still, and the records that are mixed, of nobody, repeats, joined or mistimed.

    NAME-ANYTHING.mp4 is taken for a copy of NAME.mp4 at another size.
    """
    from facesr.cases.restoring import restore
    from facesr.core.errors import InputError
    from facesr.core.settings import Settings
    from facesr.research.evaluation.scenes import read_truth, score_scene

    rows: list[dict[str, object]] = []
    total: Counter[str] = Counter()
    for truth in sorted(folder.glob("*.jsonl")):
        copies = sorted(it for it in folder.glob("*.mp4") if it.stem.startswith(f"{truth.stem}-"))
        labelled_width = 0
        for video in (
            truth.with_suffix(".mp4"),
            *(it for it in copies if not it.with_suffix(".jsonl").exists()),
        ):
            with TemporaryDirectory() as out:
                manifest = restore(video, out, Settings.of(detector=detector))
            (source,) = manifest.sources
            labelled_width = labelled_width or source.width
            sightings = read_truth(truth, source.width / labelled_width)
            score = score_scene(manifest.faces, sightings, source.frames / source.duration_s)
            total.update(score)
            rows.append({"scene": video.stem, **score})
    if not rows:
        raise InputError(f"{folder} holds no .jsonl truth files")
    print_table([*rows, {"scene": "all", **total}])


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
