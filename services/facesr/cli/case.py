"""Commands on a result folder: `revise`, `verify` and `report`."""

from pathlib import Path
from typing import Annotated

import typer

from facesr.cli.output import complain, counted, plain

Folder = Annotated[Path, typer.Argument(metavar="DIR", description="A result folder.")]
Sources = Annotated[
    list[Path], typer.Option("--source", description="The footage, or a folder that holds it. Repeatable.")
]
OwnModel = Annotated[str | None, typer.Option(description="Your own model, if the result was made with one.")]


def revise(
    folder: Folder,
    sources: Sources,
    face: Annotated[str | None, typer.Option(description="The face to restore again, such as 1-003.")] = None,
    leave_out: Annotated[
        list[int] | None, typer.Option(description="A frame of it to leave out. Repeatable.")
    ] = None,
    anchor: Annotated[int | None, typer.Option(description="The frame of it to align the others to.")] = None,
    box: Annotated[
        str | None, typer.Option(metavar="X1,Y1,X2,Y2", description="A face that was missed.")
    ] = None,
    time: Annotated[float | None, typer.Option(description="The second at which the box holds it.")] = None,
    frame: Annotated[int | None, typer.Option(description="Or the frame's index.")] = None,
    name: Annotated[
        str | None, typer.Option(description="The box's source, where the result has several.")
    ] = None,
    restorer: OwnModel = None,
) -> None:
    """Overrule the machine: restore a face from other frames, or one that it missed."""
    from pydantic import ValidationError

    from facesr.cases import revising
    from facesr.cases.manifest import Choice
    from facesr.core.errors import SettingsError

    given = {"face": face, "leave_out": leave_out or [], "anchor": anchor, "source": name, "frame": frame}
    try:
        choice = Choice.model_validate(given | {"box": box and box.split(","), "time_s": time})
    except ValidationError as error:
        raise SettingsError.from_validation(error, "revise") from error
    made = revising.revise(folder, sources, choice, restorer=restorer)
    withheld = f" It is not restored: {made.not_restored}." if made.not_restored else ""
    print(f"Added face {made.id}, from {counted(len(made.frames), 'frame')}.{withheld}")


def verify(
    folder: Folder,
    sources: Sources,
    restorer: OwnModel = None,
    detector: OwnModel = None,
    embedder: OwnModel = None,
) -> None:
    """Do the work again from the source, and compare all that the folder says. Exits 0 only if all agrees."""
    from facesr.cases import verifying

    verdict = verifying.verify(folder, sources, restorer=restorer, detector=detector, embedder=embedder)
    for difference in verdict.differences:
        complain(difference)
    if verdict.differences:
        print(f"NOT verified: {counted(len(verdict.differences), 'difference')}.")
        raise typer.Exit(1)
    close = f", and {verdict.close} made elsewhere are within the tolerance" if verdict.close else ""
    print(f"Verified: {counted(verdict.identical, 'picture')} identical to the rebuild{close}.")
    print(f"manifest.json has SHA-256 {verdict.manifest_sha256}")
    if verdict.not_rebuilt:
        print("Not rebuilt, and only compared with the source's frames:")
        print(*(f"  {plain(path)}" for path in verdict.not_rebuilt), sep="\n")
    print("Not checked:", *(f"  - {plain(str(unchecked))}" for unchecked in verdict.unchecked), sep="\n")


def report(folder: Folder) -> None:
    """Write a folder's report.html again. If its run was interrupted, make a result of the faces so far."""
    from facesr.cases.folder import REPORT
    from facesr.cases.journalled_folder import write_report

    manifest = write_report(folder)
    if manifest.unfinished:
        print(f"The run was interrupted. This unfinished result has {counted(len(manifest.faces), 'face')}.")
    print(f"Open {plain(str(folder / REPORT))}")
