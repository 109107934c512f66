"""Runs the pipeline over several sources at once, and over a long video in legs."""

from collections import Counter, deque
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from functools import partial
from threading import Event, Lock

from facesr.cases.folder import ResultFolder
from facesr.cases.manifest import FaceRecord, FailureRecord
from facesr.core.bursts import TrackResult
from facesr.core.concurrency import bounded_map, prefetch, worker_count
from facesr.core.errors import InputError
from facesr.core.frames import Frame
from facesr.core.settings import Settings
from facesr.files import printable
from facesr.pipeline.engine import Engine
from facesr.pipeline.segments import LONG_S, Frames, passages_in_legs
from facesr.pipeline.source_pipeline import passages_in
from facesr.video.container import Video
from facesr.video.reconnect import Reconnecting
from facesr.video.source import Progress, Source

_FRAMES_AHEAD = 5


class _AbandonedError(Exception):
    """Ends a thread's work, because another's has failed."""


class Batch:
    """A context that leaves no thread at work."""

    def __init__(
        self,
        sources: list[Source],
        folder: ResultFolder,
        engine: Engine,
        settings: Settings,
        on_progress: Callable[[Progress], None],
        on_face: Callable[[FaceRecord], None],
        stop: Event,
    ) -> None:
        self._sources, self._folder, self._engine, self._settings = sources, folder, engine, settings
        self._on_progress, self._on_face, self._stop = on_progress, on_face, stop
        self._lanes = worker_count()
        # Apart, because a source waits for its legs and faces.
        self._pools = {work: ThreadPoolExecutor(self._lanes, work) for work in ("sources", "legs", "faces")}
        self._lock, self._abandoned = Lock(), False
        self._reading: dict[int, int] = {}
        """By their places, the sources in work, each with the frames that have been read of it."""
        self._counts: Counter[str] = Counter()

    def __enter__(self) -> Batch:
        return self

    def __exit__(self, *_: object) -> None:
        self._abandoned = True
        for pool in self._pools.values():
            pool.shutdown(cancel_futures=True)

    def run(self) -> list[list[FaceRecord] | FailureRecord]:
        """Each source's faces, or why it could not be read."""
        runs = [self._pools["sources"].submit(self._restore, place) for place in range(len(self._sources))]
        for run in as_completed(runs):
            run.result()
        return [run.result() for run in runs]

    def _restore(self, place: int) -> list[FaceRecord] | FailureRecord:
        source, found = self._sources[place], dict[int, FaceRecord]()
        name = source.record.name

        def make(passage: TrackResult) -> None:
            face = self._folder.put_face(place + 1, name, self._engine.face(passage, self._settings))
            with self._lock:
                self._counts["faces"] += passage.number not in found
                found[passage.number] = face
                self._on_face(face)

        # A camera's later still replaces an earlier one, so they are made in turn.
        ahead = 0 if source.record.kind == "camera" else 2 * self._lanes
        try:
            if self._stop.is_set():
                raise InputError(f"{name}: not read, because the run was stopped")
            with closing(self._passages(place)) as passages:
                deque(bounded_map(self._pools["faces"], make, passages, ahead), maxlen=0)
        except InputError as error:
            return FailureRecord(name=name, error=printable(str(error)))
        finally:
            with self._lock:
                self._reading.pop(place, None)
                self._counts["sources"] += 1
        with self._lock:
            self._report(source, source.record.frames, self._counts["sources"] - 1)
        return sorted(found.values(), key=lambda face: (face.anchor, face.id))

    def _passages(self, place: int) -> Generator[TrackResult]:
        source, read, detect = self._sources[place], partial(self._read, place), self._engine.detect
        if isinstance(source, Video) and source.record.kind == "camera":
            camera = Reconnecting(source, lambda wait_s: self._stop.wait(wait_s) or self._abandoned)
            with closing(read(camera)) as frames:
                yield from passages_in(frames, detect, self._settings, live=True)
            return
        with closing(read(source)) as frames:
            # A video's length is known once it is open.
            begun = _after(next(frames, None), frames)
            if isinstance(source, Video) and source.expected_s >= LONG_S:
                yield from passages_in_legs(source, begun, read, detect, self._pools["legs"])
            elif len(self._sources) < self._lanes:
                with closing(prefetch(begun, _FRAMES_AHEAD)) as early:
                    yield from passages_in(early, detect, self._settings)
            else:
                yield from passages_in(begun, detect, self._settings)

    def _read(self, place: int, part: Source) -> Frames:
        with closing(part.frames()) as frames:
            for frame in frames:
                yield frame
                if self._abandoned:
                    raise _AbandonedError
                with self._lock:
                    done = self._reading.get(place, frame.time.index) + (not frame.time.field)
                    self._reading[place] = done
                    if place == min(self._reading):
                        self._report(self._sources[place], done, self._counts["sources"])
                if self._stop.is_set():
                    part.record.ended_early = "stopped on request"
                    return

    def _report(self, source: Source, frames: int, sources_done: int) -> None:
        counts = sources_done, len(self._sources), frames, source.expected_frames, self._counts["faces"]
        self._on_progress(Progress(source.record.name, *counts))


def _after(first: Frame | None, rest: Frames) -> Frames:
    if first:
        yield first
    yield from rest
