"""Drives several sources at once into one result folder."""

from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from threading import Event, Lock
from typing import Self

from facesr.cases.manifest import FaceRecord
from facesr.cases.result_writer import ResultWriter
from facesr.core.concurrency import worker_count
from facesr.core.errors import InputError
from facesr.core.frames import Frame
from facesr.core.records import Face
from facesr.core.settings import Settings
from facesr.pipeline.driver import drive
from facesr.pipeline.engine import Engine
from facesr.pipeline.events import Checkpoint, Progressed, SinkEvent
from facesr.pipeline.parallelism import Parallelism
from facesr.video.camera_source import CameraSource
from facesr.video.source import Progress, Source


@dataclass(frozen=True)
class Hooks:
    """How the caller follows a run, and ends it early. The functions are called one at a time."""

    on_progress: Callable[[Progress], None] = lambda _: None
    on_face: Callable[[FaceRecord], None] = lambda _: None
    stop: Event = field(default_factory=Event)
    """Setting this ends the reading, and the run finishes with the faces so far."""
    describe_error: Callable[[str], str] = str
    """Rewords the message of a source's failure for the record."""


@dataclass(frozen=True)
class FolderSink:
    """Puts one source's faces and checkpoints on record as they come."""

    writer: ResultWriter
    source_number: int
    on_face: Callable[[FaceRecord], None]

    def take(self, event: SinkEvent) -> None:
        match event:
            case Face():
                record = self.writer.put_face(self.source_number, event)
                if not record.doubtful:
                    self.on_face(record)
            case Checkpoint():
                self.writer.put_checkpoint(self.source_number, event)
            case Progressed():
                self.writer.put_progress(self.source_number, event.settled_s)


class _AbandonedError(Exception):
    """Ends a thread's work, because the run was interrupted or another thread has failed."""


class Batch:
    """A context that leaves no thread at work."""

    def __init__(
        self, sources: list[Source], writer: ResultWriter, engine: Engine, settings: Settings, hooks: Hooks
    ) -> None:
        self._sources, self._writer = dict(enumerate(sources, 1)), writer
        self._engine, self._settings, self._hooks = engine, settings, hooks
        workers = worker_count()
        # The pools are separate, because a source waits for its spans.
        self._source_pool, self._span_pool = (
            ThreadPoolExecutor(workers, name) for name in ("sources", "spans")
        )
        self._parallelism = Parallelism(self._span_pool, workers, decodes_ahead=len(sources) < workers)
        self._lock, self._abandoned = Lock(), False
        self._frames_read: dict[int, int] = {}
        """For each source that is being read, by number."""
        self._sources_done = 0
        self._face_ids: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._abandoned = True
        self._source_pool.shutdown(cancel_futures=True)
        self._span_pool.shutdown()

    def run(self) -> None:
        """Search every source that the folder lacks. One that cannot be read stops no other."""
        for number, source in self._sources.items():
            self._writer.add_source(number, source.record)
        waiting = [number for number in self._sources if not self._writer.is_complete(number)]
        self._sources_done = len(self._sources) - len(waiting)
        checkpoints = {number: self._writer.rewind(number) for number in waiting}
        self._face_ids = self._writer.face_ids
        for run in as_completed([self._source_pool.submit(self._search, *it) for it in checkpoints.items()]):
            run.result()

    def _search(self, number: int, checkpoint: Checkpoint | None) -> None:
        source, hooks, failure = self._sources[number], self._hooks, None
        if isinstance(source, CameraSource):
            source.stop_with(lambda wait_s: hooks.stop.wait(wait_s) or self._abandoned)
        try:
            if hooks.stop.is_set():
                raise InputError(f"{source.record.name}: not read, because the run was stopped")
            drive(
                source,
                FolderSink(self._writer, number, self._count_face),
                self._engine,
                self._settings,
                read=partial(self._read, number, checkpoint.boundary.time.index if checkpoint else 0),
                parallelism=self._parallelism,
                checkpoint=checkpoint,
            )
        except InputError as error:
            failure = hooks.describe_error(str(error))
        self._writer.end_source(number, failure)
        with self._lock:
            self._frames_read.pop(number, None)
            if not failure:
                self._report(number, source.record.frames)
            self._sources_done += 1

    def _read(self, number: int, first_index: int, span: Source) -> Generator[Frame]:
        """Yield the frames of a source or of a span of it until a stop. Count those from `first_index`."""
        with closing(span.frames()) as frames:
            for frame in frames:
                yield frame
                if self._abandoned:
                    raise _AbandonedError
                with self._lock:
                    count = self._frames_read.get(number, max(frame.time.index, first_index))
                    self._frames_read[number] = count + (
                        frame.time.index >= first_index and not frame.time.field
                    )
                    if number == min(self._frames_read):
                        self._report(number, self._frames_read[number])
                if self._hooks.stop.is_set():
                    span.record.ended_early = "stopped on request"
                    return

    def _count_face(self, face: FaceRecord) -> None:
        with self._lock:
            self._face_ids.add(face.id)
            self._hooks.on_face(face)

    def _report(self, number: int, frames: int) -> None:
        source = self._sources[number]
        counts = self._sources_done, len(self._sources), frames, source.expected_frames, len(self._face_ids)
        self._hooks.on_progress(Progress(source.record.name, *counts))
