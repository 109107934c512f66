"""`facesr restore`."""

from functools import partial

import typer

from facesr.cli import options
from facesr.cli.reporting import run_and_report


def restore(
    context: typer.Context,
    inputs: options.Inputs,
    out: options.ResultOption,
    camera_ca: options.CameraCaOption = None,
    detector: options.DetectorOption = None,
    restorer: options.RestorerOption = None,
    embedder: options.EmbedderOption = None,
    fps: options.FpsOption = None,
    pixel_aspect: options.PixelAspectOption = None,
    max_seconds: options.MaxSecondsOption = None,
    start_s: options.StartOption = None,
    end_s: options.EndOption = None,
    min_score: options.MinScoreOption = None,
    min_face_px: options.MinFaceOption = None,
    looks_per_s: options.LooksOption = None,
) -> None:
    """Write one restored still of each person's face, with a record and a report."""
    from facesr.cases import restoring
    from facesr.core.concurrency import share_one_heap
    from facesr.core.settings import Settings

    share_one_heap()
    settings = Settings.among(context.params)
    run_and_report(partial(restoring.restore, inputs, out, settings, camera_ca=camera_ca), inputs, out)
