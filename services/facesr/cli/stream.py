"""`facesr stream`."""

import os
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from facesr.cli import options
from facesr.cli.output import show_warnings
from facesr.cli.reporting import run_and_report


def stream(
    inputs: options.Inputs,
    out: options.ResultOption,
    server: Annotated[str, typer.Option(help="HOST:PORT of the gRPC service.")] = "127.0.0.1:9000",
    tls: Annotated[bool, typer.Option("--tls", help="Use TLS, and trust public authorities.")] = False,
    ca: Annotated[
        Path | None,
        typer.Option(help="Use TLS, and trust this PEM certificate.", exists=True, dir_okay=False),
    ] = None,
    fps: options.FpsOption = None,
    pixel_aspect: options.PixelAspectOption = None,
    max_seconds: options.MaxSecondsOption = None,
    start_s: options.StartOption = None,
    end_s: options.EndOption = None,
    min_score: options.MinScoreOption = None,
    min_face_px: options.MinFaceOption = None,
    looks_per_s: options.LooksOption = None,
) -> None:
    """As `restore`, on a server. The API token comes from FACESR_TOKEN. Needs the `client` extra."""
    from facesr import client
    from facesr.settings import Options

    chosen = Options.of(
        fps=fps,
        pixel_aspect=pixel_aspect,
        max_seconds=max_seconds,
        start_s=start_s,
        end_s=end_s,
        min_score=min_score,
        min_face_px=min_face_px,
        looks_per_s=looks_per_s,
    )
    show_warnings()
    connection = client.Client(server, token=os.environ.get("FACESR_TOKEN", "").strip(), tls=ca or tls)
    run_and_report(partial(client.stream, inputs, out, connection, chosen), inputs, out)
