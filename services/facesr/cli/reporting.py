"""Runs a job that writes a result folder: signals, progress, the summary and the exit status."""

import signal
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from threading import Event
from types import FrameType
from typing import TYPE_CHECKING

import typer

from facesr.cli.output import complain, counted, plain, progress_bar, show_warnings

if TYPE_CHECKING:
    from facesr.cases.manifest import Manifest
    from facesr.video.source import Progress


def run_and_report(job: Callable[..., Manifest], inputs: Sequence[str | Path], out: Path) -> None:
    """`job` takes the keywords `on_progress` and `stop`."""
    from facesr.cases.folder import REPORT
    from facesr.core.errors import NothingReadError
    from facesr.video.camera_url import is_camera

    show_warnings()
    started, stop = time.monotonic(), Event()
    # A camera has no end, so being told to stop is how its run finishes.
    has_camera = any(is_camera(given) for given in inputs)
    _handle_stop_signals((lambda *_: stop.set()) if has_camera else signal.default_int_handler)

    with progress_bar() as show:

        def on_progress(now: Progress) -> None:
            place = f"[{now.sources_done + 1}/{now.sources}] " if now.sources > 1 else ""
            show(f"{place}{now.source}: {counted(now.faces, 'face')}", now.frames, now.expected_frames)

        try:
            manifest = job(on_progress=on_progress, stop=stop)
        except NothingReadError as error:
            for cause in error.causes:
                complain(cause)
            raise typer.Exit(1) from None
        except KeyboardInterrupt as interruption:
            for advice in getattr(interruption, "__notes__", ()):
                complain(f"interrupted. {advice}")
            raise

    for source in manifest.sources:
        if source.losses:
            complain(f"{source.name}: {'; '.join(source.losses)}")
    for failure in manifest.failures:
        complain(failure.error)
    frames = sum(source.frames for source in manifest.sources)
    print(
        f"Found {counted(len(manifest.faces), 'face')} in {counted(frames, 'frame')} of "
        f"{counted(len(manifest.sources), 'source')} in {time.monotonic() - started:.1f} s. "
        f"{_findings(manifest)}Open {plain(str(out / REPORT))}"
    )
    dropped = any(source.kind == "camera" and source.ended_early for source in manifest.sources)
    if manifest.failures or (dropped and not stop.is_set()):
        raise typer.Exit(1)


def _findings(manifest: Manifest) -> str:
    people, words = len(manifest.people or manifest.faces), ""
    if people < len(manifest.faces):
        words += f"They look like {'one person' if people == 1 else f'{people} people'}. "
    if manifest.doubtful:
        words += f"Set aside {counted(len(manifest.doubtful), 'doubtful find')}. "
    return words


def _handle_stop_signals(handler: Callable[[int, FrameType | None], None]) -> None:
    """Treat Ctrl-C, SIGTERM and a closed terminal alike. A run under `nohup` still outlives its terminal."""
    signal.signal(signal.SIGINT, handler)
    signal.signal(signal.SIGTERM, handler)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, handler)
