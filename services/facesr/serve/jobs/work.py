"""Runs the main job on received files, with the models on their replicas."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from threading import Event

from facesr.cases.folder import ResultFolder
from facesr.cases.manifest import FaceRecord, Manifest
from facesr.cases.restoring import restore_sources
from facesr.core.errors import NothingReadError
from facesr.core.settings import Settings
from facesr.serve.context import Context
from facesr.serve.received import Received
from facesr.video.source import Progress


def restore_received(
    context: Context,
    received: Received,
    sequence: bool,
    settings: Settings,
    out: Path,
    stop: Event,
    on_progress: Callable[[Progress], None] = lambda _: None,
    on_face: Callable[[FaceRecord], None] = lambda _: None,
) -> Manifest:
    sources = [received.as_sequence(settings)] if sequence else received.each(settings)
    frames = context.metrics.frames.labels("job")
    counts: Counter[str] = Counter()

    def counted(progress: Progress) -> None:
        frames.inc(max(progress.frames - counts[progress.source], 0))
        counts[progress.source] = progress.frames
        on_progress(progress)

    with ResultFolder(out) as folder:
        try:
            manifest = restore_sources(sources, folder, context.engine, settings, counted, stop, on_face)
        except NothingReadError as error:
            raise NothingReadError([received.relabelled(cause) for cause in error.causes]) from None
        for failure in manifest.failures:
            failure.error = received.relabelled(failure.error)
        folder.finish(manifest)
    context.metrics.faces.labels("job").inc(len(manifest.faces))
    return manifest
