"""Runs the main job on received files, with the models on their replicas."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from threading import Event

from facesr.cases.batch import Hooks
from facesr.cases.manifest import FaceRecord, Manifest
from facesr.cases.restoring import restore_sources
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

    def count_frames(progress: Progress) -> None:
        frames.inc(max(progress.frames - counts[progress.source], 0))
        counts[progress.source] = progress.frames
        on_progress(progress)

    hooks = Hooks(count_frames, on_face, stop, describe_error=received.relabelled)
    manifest = restore_sources(sources, out, context.engine, settings, hooks)
    context.metrics.faces.labels("job").inc(len(manifest.faces))
    return manifest
