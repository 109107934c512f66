"""`facesr detect`."""

import json
from typing import Annotated

import typer

from facesr.cli.options import DetectorOption, MinScoreOption
from facesr.cli.output import complain, counted, plain, tracked


def detect(
    images: Annotated[list[str], typer.Argument(metavar="IMAGE...", description="Still pictures.")],
    as_json: Annotated[
        bool, typer.Option("--json", description="Print a line of JSON for each picture.")
    ] = False,
    min_score: MinScoreOption = None,
    detector: DetectorOption = None,
) -> None:
    """Find the faces in still pictures."""
    from facesr.core.concurrency import each_or_error
    from facesr.core.errors import InputError
    from facesr.core.settings import Settings
    from facesr.detection.finder import FaceFinder

    find_faces = FaceFinder(Settings.of(detector=detector, min_score=min_score))
    total = failed = 0
    for image, found in zip(tracked("Detecting", images), each_or_error(find_faces, images), strict=True):
        if isinstance(found, InputError):
            complain(str(found))
            failed += 1
            continue
        total += len(found)
        rows = list(zip(found.xyxy.round(2).tolist(), found.score.round(4).tolist(), strict=True))
        if as_json:
            print(
                json.dumps({"image": image, "faces": [{"box": box, "score": score} for box, score in rows]})
            )
        else:
            print(f"{plain(image)}: {counted(len(found), 'face')}")
            for box, score in rows:
                print(f"  {score:.2f}  {box}")
    if not as_json:
        print(f"Found {counted(total, 'face')} in {counted(len(images) - failed, 'picture')}.")
    if failed:
        raise typer.Exit(1)
