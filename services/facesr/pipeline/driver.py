"""The one driver. Files, jobs, streams and cameras differ only in the source, sink and overload policy.

source -> SourcePipeline <-> detector, embedder
             '-> SegmentMerger -> Delivery <-> restorer
                                     '-> sink
"""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import replace

from facesr.core.concurrency import worker_count
from facesr.core.errors import InputError
from facesr.core.frames import Frame
from facesr.core.settings import Settings
from facesr.detection.detector import Detect
from facesr.identity.description import Embed
from facesr.pipeline.delivery import Delivery
from facesr.pipeline.engine import Engine
from facesr.pipeline.events import Checkpoint, SearchEvent, Sink
from facesr.pipeline.merger import SegmentMerger
from facesr.pipeline.overload import BACK_PRESSURE, OverloadPolicy
from facesr.pipeline.parallelism import ONE_CORE, Parallelism
from facesr.pipeline.segments import Read, search_source
from facesr.pipeline.source_pipeline import SourcePipeline
from facesr.tracking.tracker import Tracker
from facesr.tracking.views import Views, described
from facesr.video.source import Source


def drive(
    source: Source,
    sink: Sink,
    engine: Engine,
    settings: Settings,
    *,
    overload: OverloadPolicy = BACK_PRESSURE,
    read: Read = lambda source: source.frames(),
    parallelism: Parallelism = ONE_CORE,
    checkpoint: Checkpoint | None = None,
    on_tracked: Callable[[Frame, Tracker], None] = lambda _frame, _tracker: None,
    max_pending_live_faces: int = 32,
) -> None:
    """Search a source, from its start or from a checkpoint, and give the sink each face as it comes.

    `read` opens the frames of the source, or of a span of it. Use it to count them, or to stop early.
    `on_tracked` is shown the tracker after each frame, on the thread that searches the frame.
    If reading raises `InputError`, the open tracks get their faces before it is raised again.
    """
    live = source.record.kind == "camera"

    def search(frames: Iterator[Frame], at_boundary: bool) -> Generator[SearchEvent]:
        pipeline = SourcePipeline(settings, live=live, segmented=not live, at_boundary=at_boundary)
        try:
            for frame in frames:
                yield from step(pipeline, frame, engine.detect, engine.embed, overload)
                on_tracked(frame, pipeline.tracker)
        except InputError:
            yield from pipeline.flush()
            raise
        yield from pipeline.flush()

    merger = SegmentMerger(settings, live, _described(checkpoint, engine.embed) if checkpoint else None)
    events = search_source(source, read, search, parallelism, checkpoint.boundary if checkpoint else None)
    # A camera must not wait for the restorer when a crowd leaves. A file can, and leaves it free for cameras.
    max_faces = max_pending_live_faces if live else 2 * worker_count()
    with Delivery(sink, engine, settings, max_faces) as delivery, closing(events):
        for event in events:
            for merged in merger.merge(event):
                delivery.put(merged)


def step(
    pipeline: SourcePipeline,
    frame: Frame,
    detect: Detect,
    embed: Embed,
    overload: OverloadPolicy = BACK_PRESSURE,
) -> list[SearchEvent]:
    """Take one frame through the motion gate, the detector, the embedder and the tracker."""
    regions = pipeline.regions(frame, shed=pipeline.is_pass_due(frame) and overload.sheds_pass())
    found = None if regions is None else detect(regions, pipeline.tracker.min_score)
    views = pipeline.views(frame, found) if found else {}
    return pipeline.step(frame, found, dict(zip(views, described(views.values(), embed), strict=True)))


def _described(checkpoint: Checkpoint, embed: Embed) -> Checkpoint:
    tracks = [
        replace(it, views=Views(tuple(described(it.views.best, embed)))) for it in checkpoint.open_tracks
    ]
    return replace(checkpoint, open_tracks=tracks)
