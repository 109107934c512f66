"""Evaluates upscaling methods on labelled bursts."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facesr.cli.options import RestorerOption
from facesr.cli.output import print_table, tracked

if TYPE_CHECKING:
    from facesr.research.evaluation.bursts import UpscaledBurst

Sets = Annotated[list[Path], typer.Argument(description="Sets of bursts in MLFDB's layout, with labels.")]
_SHEET_ROWS = 8


def _upscale_sets(
    sets: Sequence[Path], methods: Sequence[str], frames: int | None = None
) -> Iterator[UpscaledBurst]:
    from facesr.research.evaluation.bursts import upscale_bursts
    from facesr.upscaling.methods import upscaler
    from facesr.upscaling.mlfdb import burst_folders

    folders = [folder for each in sets for folder in burst_folders(each)]
    return upscale_bursts(
        tracked("Scoring", folders), [upscaler(name) for name in dict.fromkeys(methods)], frames
    )


def _cells(row: Mapping[str, float]) -> dict[str, str]:
    return {name: str(value) if isinstance(value, int) else f"{value:.3f}" for name, value in row.items()}


def bursts(
    folders: Sets,
    method: Annotated[
        list[str] | None, typer.Option(description="Repeat to compare. Default: fused and unet-geu2.")
    ] = None,
    identity: Annotated[
        bool, typer.Option("--identity", description="Also measure dlib's distance to the label.")
    ] = False,
    frames: Annotated[int | None, typer.Option(ge=1, description="Use only this many of each burst.")] = None,
) -> None:
    """Measure the PSNR of each upscaling method, and its gain over bicubic."""
    from facesr.research.evaluation import bursts as scoring

    metrics = [scoring.pixel_metrics, *([scoring.load_identity_metric()] if identity else [])]
    rows: list[dict[str, str]] = []
    for folder in folders:
        scores = scoring.score(
            _upscale_sets([folder], ["bicubic", *(method or ["fused", "unet-geu2"])], frames), metrics
        )
        psnr = {name: values["PSNR"].mean() for name, values in scores.items()}
        fr_columns = scoring.identity_columns(scores) if identity else {}
        rows += [
            {
                "set": folder.name,
                "method": name,
                "PSNR, dB": f"{db:.2f}",
                "over bicubic": f"{db - psnr['bicubic']:+.2f}",
            }
            | _cells(fr_columns.get(name, {}))
            for name, db in psnr.items()
        ]
    print_table(rows)


def mlfdb(
    folder: Annotated[Path, typer.Argument(description="Bursts in MLFDB's layout, with labels.")],
    method: Annotated[list[str] | None, typer.Option(description="Repeat to compare. Default: all.")] = None,
    sheet: Annotated[Path | None, typer.Option(description="A new PNG file, for a contact sheet.")] = None,
) -> None:
    """Print the MLFDB paper's Tables 2 and 3. Needs the `train` and `compare` extras."""
    from facesr.files import check_new
    from facesr.research.evaluation import bursts as scoring
    from facesr.research.evaluation.mlfdb import contact_sheet, means, penalties
    from facesr.upscaling.methods import METHODS
    from facesr.video.stills import encode_png

    if sheet:
        check_new(sheet)
    metrics = [scoring.pixel_metrics, scoring.sharpness_metric, scoring.load_identity_metric()]
    upscaled = list(_upscale_sets([folder], method or METHODS))
    table = means(scoring.score(upscaled, metrics))
    for shown in (table, penalties(table)):
        print_table([{"method": name, **_cells(row)} for name, row in shown.items()])
        print()
    if sheet:
        sheet.write_bytes(encode_png(contact_sheet(upscaled[:: -(-len(upscaled) // _SHEET_ROWS)])))


def groups(folders: Sets, restorer: RestorerOption = None) -> None:
    """Measure the restorer's gain by face size, compression and skin tone, and its shift of skin tone."""
    from facesr.research.evaluation.groups import by_group

    method = restorer or "unet-geu2"
    print_table(by_group(_upscale_sets(folders, ["bicubic", method]), Path(method).name))


def clean(
    pictures: Annotated[list[Path], typer.Argument(description="Sharp pictures of large faces.")],
    restorer: RestorerOption = None,
) -> None:
    """Measure the restorer's gain over bicubic on large faces that have no damage."""
    from facesr.research.evaluation.clean import score_clean
    from facesr.upscaling.methods import upscaler

    print_table(score_clean(tracked("Scoring", pictures), upscaler(restorer)))


def fidelity(
    folders: Sets,
    background: Annotated[Path, typer.Option(description="A video with few or no faces.")],
) -> None:
    """Measure how the fidelity score follows the true error, and which bursts it withholds."""
    from facesr.research.evaluation.fidelity import score_fidelity

    sets = {folder.name: score_fidelity(folder, background) for folder in folders}
    print_table(
        [{"": row, **{name: rows[row] for name, rows in sets.items()}} for row in sets[folders[0].name]]
    )
