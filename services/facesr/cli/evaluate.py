"""`facesr evaluate`: measures quality against known truth."""

from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from facesr.cli.options import DetectorOption
from facesr.cli.output import print_table

app = typer.Typer(help="Measure quality against known truth.", no_args_is_help=True)


@app.command()
def scenes(
    folder: Annotated[Path, typer.Argument(help="Videos, each with its truth in a .jsonl of the same name.")],
    detector: DetectorOption = None,
) -> None:
    """Count who gets a still, and the stills that are mixed, of no face, or repeats."""
    from facesr.api.restoring import restore
    from facesr.errors import InputError
    from facesr.evaluation.scenes import read_truth, score_scene
    from facesr.settings import Settings

    rows: list[dict[str, object]] = []
    total: Counter[str] = Counter()
    for truth in sorted(folder.glob("*.jsonl")):
        with TemporaryDirectory() as out:
            faces = restore(truth.with_suffix(".mp4"), out, Settings.of(detector=detector)).faces
        score = score_scene(faces, read_truth(truth))
        total.update(score)
        rows.append({"scene": truth.stem, **score})
    if not rows:
        raise InputError(f"{folder} holds no .jsonl truth files")
    print_table([*rows, {"scene": "all", **total}])


@app.command()
def footage(
    videos: Annotated[list[Path], typer.Argument(help="Unlabelled videos.")],
    peer: Annotated[Path, typer.Option(help="YuNet's ONNX file.")],
) -> None:
    """Compare the stills from unlabelled footage with the faces that YuNet sees in it."""
    from facesr.evaluation.footage import compare_with_peer

    print_table([{"video": video.name, **compare_with_peer(video, peer)} for video in videos])


@app.command()
def bursts(
    folders: Annotated[list[Path], typer.Argument(help="Sets of bursts in MLFDB's layout, with labels.")],
    method: Annotated[
        list[str] | None, typer.Option(help="Repeat to compare. Default: fused and unet-geu2.")
    ] = None,
) -> None:
    """PSNR of each upscaling method, and its gain over bicubic."""
    from facesr.evaluation.bursts import score_methods

    rows = []
    for folder in folders:
        scores = score_methods(folder, ["bicubic", *(method or ["fused", "unet-geu2"])])
        rows += [
            {
                "set": folder.name,
                "method": name,
                "PSNR, dB": f"{db:.2f}",
                "over bicubic": f"{db - scores['bicubic']:+.2f}",
            }
            for name, db in scores.items()
        ]
    print_table(rows)


@app.command()
def wider(
    images: Annotated[Path, typer.Argument(help="WIDER_val/images.")],
    lists: Annotated[Path, typer.Argument(help="The folder with wider_easy_val.mat and its fellows.")],
    detector: DetectorOption = None,
    peer: Annotated[Path | None, typer.Option(help="YuNet's ONNX file, to score it too.")] = None,
    validation: Annotated[
        bool, typer.Option("--validation", help="Use the validation pictures, to choose between runs.")
    ] = False,
) -> None:
    """Average precision on the test quarter of WIDER val. Needs the `train` extra."""
    from facesr.api.detecting import FaceFinder
    from facesr.evaluation.wider import MIN_SCORE, read_truth, score_detector
    from facesr.evaluation.yunet import YuNet
    from facesr.settings import Settings

    truths = read_truth(images, lists, "validation" if validation else "test")
    settings = Settings.of(detector=detector, min_score=MIN_SCORE)
    rows = [
        {
            "detector": settings.detector,
            "pictures": len(truths),
            **score_detector(truths, FaceFinder(settings)),
        }
    ]
    if peer:
        rows.append(
            {"detector": "YuNet", "pictures": len(truths), **score_detector(truths, YuNet(peer, MIN_SCORE))}
        )
    print_table(rows)


@app.command()
def fidelity(
    folders: Annotated[list[Path], typer.Argument(help="Sets of bursts in MLFDB's layout, with labels.")],
    background: Annotated[Path, typer.Option(help="A video with few or no faces.")],
) -> None:
    """How the fidelity score follows the true error, and which bursts it withholds."""
    from facesr.evaluation.fidelity import score_fidelity

    sets = {folder.name: score_fidelity(folder, background) for folder in folders}
    print_table([{"": row, **{name: it[row] for name, it in sets.items()}} for row in sets[folders[0].name]])
