"""`facesr upscale`."""

from pathlib import Path
from typing import Annotated

import typer

from facesr.cli.output import complain, counted, plain, progress_bar


def upscale(
    bursts: Annotated[
        Path, typer.Argument(description="A folder of bursts, each a folder with img_1 to img_7.")
    ],
    out: Annotated[Path, typer.Option(description="The folder for a PNG of each burst.")],
    method: Annotated[
        str | None,
        typer.Option(
            description="unet-geu2 (the default), fused, bicubic, bilinear, lanczos, srcnn, espcn, "
            "fsrcnn, edsr, srgan, esrgan, unet-resblock, unet-geu, unet-geu-filter, unet-geu3, or an "
            "exported model."
        ),
    ] = None,
) -> None:
    """Enlarge ready-made bursts to twice the size, on the grid of img_4."""
    from facesr.upscaling import folders

    with progress_bar() as show:
        result = folders.upscale(
            bursts, out, method, on_progress=lambda done, total: show("Upscaling", done, total)
        )
    for failure in result.failures:
        complain(failure)
    print(f"Wrote {counted(len(result.written), 'picture')} to {plain(str(out))}.")
    if result.generative:
        print("This method is generative: it invents detail. Do not use its pictures to identify anyone.")
    if result.failures:
        raise typer.Exit(1)
