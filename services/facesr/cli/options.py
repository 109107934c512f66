"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from facesr.cli.redaction import with_passwords

Inputs = Annotated[
    list[str],
    typer.Argument(
        metavar="INPUT...", description="Videos, stills, folders or RTSP URLs.", callback=with_passwords
    ),
]
CameraCaOption = Annotated[
    Path | None,
    typer.Option(
        description="For rtsps://, trust these PEM certificates: the cameras' own, or their issuer's.",
        exists=True,
        dir_okay=False,
    ),
]
ResultOption = Annotated[
    Path, typer.Option(description="The folder for the pictures, manifest.json and report.html.")
]
DetectorOption = Annotated[
    str | None, typer.Option(description="'small', 'b4', or the path of an exported detector.")
]
RestorerOption = Annotated[
    str | None, typer.Option(description="'unet-geu2', or the path of an exported restorer.")
]
EmbedderOption = Annotated[
    str | None, typer.Option(description="'face-reid', or the path of an exported embedder.")
]
EnhancerOption = Annotated[str, typer.Option(description="'rtfve', or the path of an exported enhancer.")]
FpsOption = Annotated[
    float | None, typer.Option(description="Frame rate of raw streams and numbered frames.")
]
PixelAspectOption = Annotated[
    float | None, typer.Option(description="Pixel width over height, where the file lacks it: 2 for 1080N.")
]
MaxSecondsOption = Annotated[
    float | None, typer.Option(description="Stop after this much of each video or camera.")
]
StartOption = Annotated[
    float | None, typer.Option("--start", description="Search from this second of each video.")
]
EndOption = Annotated[float | None, typer.Option("--end", description="Search up to this second.")]
MinScoreOption = Annotated[
    float | None, typer.Option(description="The detector's score, 0 to 1, that a face must reach.")
]
MinFaceOption = Annotated[float | None, typer.Option(description="Ignore smaller faces.")]
LooksOption = Annotated[float | None, typer.Option(description="Detections a second of video.")]
