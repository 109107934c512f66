"""Evaluates detectors on labelled pictures."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facesr.cli.options import DetectorOption
from facesr.cli.output import print_table, tracked

if TYPE_CHECKING:
    from facesr.core.arrays import Pixels
    from facesr.core.boxes import Detections

Peer = Annotated[Path | None, typer.Option(description="YuNet's ONNX file, to score it too.")]


def _detectors(
    detector: str | None, peer: Path | None, min_score: float = 0.05
) -> dict[str, Callable[[Pixels], Detections]]:
    """Load the detectors by name. A low `min_score` gives nearly the whole precision-recall curve."""
    from facesr.core.settings import Settings
    from facesr.detection.finder import FaceFinder
    from facesr.research.evaluation.yunet import YuNet

    settings = Settings.of(detector=detector, min_score=min_score)
    return {settings.detector: FaceFinder(settings), **({"YuNet": YuNet(peer, min_score)} if peer else {})}


def wider(
    images: Annotated[Path, typer.Argument(description="WIDER_val/images.")],
    lists: Annotated[Path, typer.Argument(description="The folder with wider_{easy,medium,hard}_val.mat.")],
    detector: DetectorOption = None,
    peer: Peer = None,
    validation: Annotated[
        bool, typer.Option("--validation", description="Use the validation pictures, to choose between runs.")
    ] = False,
    degraded: Annotated[
        bool, typer.Option("--degraded", description="Halve each picture and put it through H.264 at CRF 32.")
    ] = False,
) -> None:
    """Measure average precision on the test quarter of WIDER val. Needs the `train` extra."""
    from facesr.research.evaluation.wider import read_truth, score_detector

    truths = read_truth(images, lists, "validation" if validation else "test")
    print_table(
        [
            {
                "detector": name,
                "pictures": len(truths),
                **score_detector(tracked(name, truths), find, degraded),
            }
            for name, find in _detectors(detector, peer).items()
        ]
    )


def fddb(
    images: Annotated[Path, typer.Argument(description="FDDB's originalPics.")],
    folds: Annotated[Path, typer.Argument(description="FDDB-folds.")],
    detector: DetectorOption = None,
    peer: Peer = None,
) -> None:
    """Measure the recall on FDDB's folds 9 and 10."""
    from facesr.research.evaluation.fddb import read_ellipses, score_detector

    truths = list(read_ellipses(folds))
    print_table(
        [
            {"detector": name, "pictures": len(truths), **score_detector(images, tracked(name, truths), find)}
            for name, find in _detectors(detector, peer).items()
        ]
    )
