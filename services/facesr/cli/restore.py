"""`facesr restore`."""

import signal
import time
from collections.abc import Sequence
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Annotated

import typer

from facesr.cli.output import complain, counted, plain, progress_bar

if TYPE_CHECKING:
    from facesr.settings import Settings

DetectorOption = Annotated[str | None, typer.Option(help="'small', or the path of an exported detector.")]
MinScoreOption = Annotated[
    float | None, typer.Option(help="The detector's score, 0 to 1, that a face must reach.")
]


def restore(
    inputs: Annotated[
        list[str], typer.Argument(metavar="INPUT...", help="Videos, stills, folders or an RTSP URL.")
    ],
    out: Annotated[Path, typer.Option(help="The folder for the pictures, manifest.json and report.html.")],
    detector: DetectorOption = None,
    restorer: Annotated[
        str | None, typer.Option(help="'unet-geu2', or the path of an exported restorer.")
    ] = None,
    fps: Annotated[float | None, typer.Option(help="Frame rate of raw streams and numbered frames.")] = None,
    pixel_aspect: Annotated[
        float | None, typer.Option(help="Pixel width over height, where the file lacks it: 2 for 1080N.")
    ] = None,
    max_seconds: Annotated[
        float | None, typer.Option(help="Stop after this much of each video or camera.")
    ] = None,
    min_score: MinScoreOption = None,
    min_face_px: Annotated[float | None, typer.Option(help="Ignore smaller faces.")] = None,
    looks_per_s: Annotated[float | None, typer.Option(help="Detections a second of video.")] = None,
) -> None:
    """Write one restored still of each person's face, with a record and a report."""
    from facesr.settings import Settings

    settings = Settings.of(
        detector=detector,
        restorer=restorer,
        fps=fps,
        pixel_aspect=pixel_aspect,
        max_seconds=max_seconds,
        min_score=min_score,
        min_face_px=min_face_px,
        looks_per_s=looks_per_s,
    )
    restore_and_report(inputs, out, settings)


def restore_and_report(inputs: Sequence[str | Path], out: Path, settings: "Settings") -> None:
    from facesr.api import restoring
    from facesr.errors import NothingReadError
    from facesr.media.results import REPORT
    from facesr.media.rtsp import is_camera

    started, stop = time.monotonic(), Event()
    if any(is_camera(str(given)) for given in inputs):
        # A camera has no end, so being told to stop is how its run finishes.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
    else:
        signal.signal(signal.SIGTERM, signal.default_int_handler)

    with progress_bar() as show:

        def on_progress(now: restoring.Progress) -> None:
            place = f"[{now.sources_done + 1}/{now.sources}] " if now.sources > 1 else ""
            show(f"{place}{now.source}: {counted(now.faces, 'face')}", now.frames, now.expected_frames)

        try:
            manifest = restoring.restore(inputs, out, settings, on_progress=on_progress, stop=stop)
        except NothingReadError as error:
            for cause in error.causes:
                complain(cause)
            raise typer.Exit(1) from None

    for source in manifest.sources:
        if source.losses:
            complain(f"{source.name}: {'; '.join(source.losses)}")
    for failure in manifest.failures:
        complain(failure.error)
    frames = sum(source.frames for source in manifest.sources)
    print(
        f"Found {counted(len(manifest.faces), 'face')} in {counted(frames, 'frame')} of "
        f"{counted(len(manifest.sources), 'source')} in {time.monotonic() - started:.1f} s. "
        f"Open {plain(str(out / REPORT))}"
    )
    dropped = any(source.kind == "camera" and source.ended_early for source in manifest.sources)
    if manifest.failures or (dropped and not stop.is_set()):
        raise typer.Exit(1)
