"""`facesr compare`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from facesr.cli.output import complain, plain


def compare(
    probes: Annotated[
        list[Path], typer.Argument(metavar="PROBES...", description="Pictures, folders or result folders.")
    ],
    gallery: Annotated[
        Path,
        typer.Option(
            description="A photo, or a folder of photos, for each person.", exists=True, file_okay=False
        ),
    ],
    method: Annotated[
        Literal["embedding", "elfd"], typer.Option(description="How faces are compared.")
    ] = "embedding",
    top: Annotated[int, typer.Option(ge=1, description="Candidates to list for each face.")] = 5,
    as_json: Annotated[
        bool, typer.Option("--json", description="Print a line of JSON for each face.")
    ] = False,
) -> None:
    """Rank your own reference photos for each face. A match is a lead, not an identification."""
    from facesr.comparison.compare import compare as compare_faces

    result = compare_faces(probes, gallery, method, top=top)
    for failure in result.failures:
        complain(failure)
    for ranking in result.rankings:
        if as_json:
            print(json.dumps(asdict(ranking)))
            continue
        verdict = f"most like {ranking.match}" if ranking.match else "no match"
        confidence = "" if ranking.confidence is None else f" (confidence {ranking.confidence:.2f})"
        print(plain(f"{ranking.probe} {ranking.box}: {verdict}{confidence}"))
        for candidate in ranking.candidates:
            print(f"  {candidate.distance:.4f}  {plain(candidate.person)}")
    if not as_json:
        print("A match is an investigative lead, not an identification.")
    if result.failures:
        raise typer.Exit(1)
