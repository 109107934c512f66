"""`facesr stream`."""

import os
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from facesr.cli import options
from facesr.cli.redaction import with_passwords
from facesr.cli.reporting import run_and_report
from facesr.core.errors import InputError
from facesr.video.camera_url import CameraUrl, is_camera


def stream(
    context: typer.Context,
    out: options.ResultOption,
    inputs: Annotated[
        list[str] | None,
        typer.Argument(metavar="INPUT...", description="As for `restore`.", callback=with_passwords),
    ] = None,
    cameras: Annotated[
        Path | None,
        typer.Option(
            description="A file with an RTSP URL on each line, hidden from `ps`.", exists=True, dir_okay=False
        ),
    ] = None,
    camera_ca: options.CameraCaOption = None,
    roll_minutes: Annotated[
        float | None, typer.Option(ge=0, description="Start a new folder in --out this often.")
    ] = None,
    server: Annotated[str, typer.Option(description="HOST:PORT of the gRPC service.")] = "127.0.0.1:9000",
    tls: Annotated[bool, typer.Option("--tls", description="Use TLS, and trust public authorities.")] = False,
    ca: Annotated[
        Path | None,
        typer.Option(description="Use TLS, and trust this PEM certificate.", exists=True, dir_okay=False),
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
    """Do what `restore` does, on a server. FACESR_TOKEN gives the API token. Needs the `client` extra."""
    from facesr import client
    from facesr.core.settings import Options

    chosen = Options.among(context.params)
    inputs = [*(inputs or []), *(_read_camera_list(cameras) if cameras else [])]
    roll_s = 60 * roll_minutes if roll_minutes else None
    connection = client.Client(server, token=os.environ.get("FACESR_TOKEN", "").strip(), tls=ca or tls)
    job = partial(client.stream, inputs, out, connection, chosen, roll_s=roll_s, camera_ca=camera_ca)
    run_and_report(job, inputs, out / "*" if roll_s else out)


def _read_camera_list(path: Path) -> list[str]:
    """Return the URL on each line, but for blank lines and comments."""
    urls = []
    for number, line in enumerate(
        map(str.strip, path.read_text("utf-8-sig", "replace").splitlines()), start=1
    ):
        if not line or line.startswith("#"):
            continue
        # The line is not shown, because it may hold a password.
        if not (line.isascii() and line.isprintable() and " " not in line and is_camera(line)):
            raise InputError(
                f"{path}: line {number} is not one rtsp:// URL; use UTF-8, and %-escape spaces and accents"
            )
        try:
            CameraUrl.parse(line)
        except InputError as error:
            raise InputError(f"{path}: line {number}: {error}") from None
        urls.append(line)
    return urls
