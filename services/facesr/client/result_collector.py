"""Gathers what a server says of several sources into one result folder."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from threading import Lock
from typing import Self

from facesr.cases.manifest import Manifest
from facesr.cases.result_writer import ResultWriter
from facesr.client.connection import Doubtful, Event
from facesr.core.errors import FacesrError
from facesr.core.records import Face, Provenance, SourceRecord
from facesr.v1 import faces_pb2 as pb
from facesr.v1 import wire
from facesr.video.inputs import claim_name
from facesr.video.source import Progress


@dataclass
class SourceState:
    number: int
    record: SourceRecord
    face_numbers: set[int] = field(default_factory=set)
    """Those of its faces that are in the current folder."""
    error: str | None = None


class ResultCollector:
    """A context that any thread may use."""

    def __init__(self, out: Path, roll_s: float | None, on_progress: Callable[[Progress], None]) -> None:
        """With `roll_s`, `out` gets a new result folder that often, named by the time."""
        self._out, self._roll_s, self._on_progress, self._lock = out, roll_s, on_progress, Lock()
        self._sources: list[SourceState] = []
        self._names: set[str] = set()
        self._provenance: Provenance | None = None
        self._source_count = self._face_count = 0

    def __enter__(self) -> Self:
        self._open_folder()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._writer.__exit__(kind, error, traceback)

    def finish(self) -> Manifest:
        return self._writer.finish()

    def add(self, record: SourceRecord) -> SourceState:
        with self._lock:
            record = record.model_copy(update={"name": claim_name(record.name, self._names)})
            self._source_count += 1
            self._sources.append(source := SourceState(self._source_count, record))
            self._writer.add_source(source.number, record)
            return source

    def take(self, source: SourceState, event: Event) -> None:
        with self._lock:
            match event:
                case Provenance():
                    self._add_provenance(event)
                    if source.record.kind != "camera":
                        # A file starts again on each connection.
                        self._writer.rewind(source.number)
                        self._face_count -= len(source.face_numbers)
                        source.face_numbers.clear()
                case Face():
                    self._writer.put_face(source.number, event)
                    self._face_count += event.number not in source.face_numbers
                    source.face_numbers.add(event.number)
                case Doubtful(find):
                    self._writer.put_face(source.number, find)
                case pb.Ack():
                    self._take_ack(source, event)

    def fail(self, source: SourceState, error: FacesrError) -> None:
        """List the source as a failure. What it has given so far is kept."""
        with self._lock:
            source.error = str(error)
            self._writer.end_source(source.number, source.error)

    def _take_ack(self, source: SourceState, ack: pb.Ack) -> None:
        source.record = record = wire.source_of(ack.source).model_copy(update={"name": source.record.name})
        self._writer.add_source(source.number, record)
        self._writer.put_progress(source.number, ack.resume.clock_s)
        counts = source.number - 1, self._source_count, record.frames, ack.expected_frames or None
        self._on_progress(Progress(record.name, *counts, self._face_count))
        if self._roll_s and time.monotonic() - self._opened_s > self._roll_s:
            self._roll()

    def _add_provenance(self, provenance: Provenance) -> None:
        """A server that was upgraded meanwhile may have other models, and the record names them all."""
        first = self._provenance or provenance
        models = first.models + [model for model in provenance.models if model not in first.models]
        self._provenance = first.model_copy(update={"models": models})
        self._writer.set_provenance(self._provenance)

    def _open_folder(self) -> None:
        name = datetime.now(UTC).strftime("%Y-%m-%dT%H%M%SZ")
        self._writer = ResultWriter(self._out / name if self._roll_s else self._out).__enter__()
        self._opened_s = time.monotonic()

    def _roll(self) -> None:
        """Finish the folder and start the next, so that memory does not grow with the days."""
        self.finish()
        self._open_folder()
        if self._provenance:
            self._writer.set_provenance(self._provenance)
        self._sources = [
            source for source in self._sources if not (source.error or source.record.ended_early)
        ]
        for source in self._sources:
            source.face_numbers.clear()
            self._writer.add_source(source.number, source.record)
