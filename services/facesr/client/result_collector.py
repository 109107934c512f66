"""Gathers what a server says of several sources into one result folder."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from threading import Lock

from facesr.cases.folder import ResultFolder
from facesr.cases.manifest import FaceRecord, FailureRecord, Manifest
from facesr.client.connection import Event
from facesr.core.errors import FacesrError, NothingReadError
from facesr.core.records import Face, Provenance, SourceRecord
from facesr.files import printable
from facesr.v1 import faces_pb2 as pb
from facesr.v1 import wire
from facesr.video.inputs import claim_name
from facesr.video.source import Progress


@dataclass
class SourceState:
    number: int
    record: SourceRecord
    faces: dict[int, FaceRecord] = field(default_factory=dict)
    error: str | None = None


class ResultCollector:
    """Safe to share between threads."""

    def __init__(self, out: Path, roll_s: float | None, on_progress: Callable[[Progress], None]) -> None:
        """With `roll_s`, `out` gets a new result folder that often, named by the time."""
        self._out, self._roll_s, self._on_progress, self._lock = out, roll_s, on_progress, Lock()
        self._added = 0
        self._entries: list[SourceState] = []
        self._names: set[str] = set()
        self._provenance: Provenance | None = None
        self._faces = 0

    def __enter__(self) -> ResultCollector:
        self._open()
        return self

    def __exit__(self, kind: type[BaseException] | None, *rest: object) -> None:
        self._folder.__exit__(kind, *rest)

    def finish(self) -> Manifest:
        manifest = self._manifest()
        self._folder.finish(manifest)
        return manifest

    def add(self, record: SourceRecord) -> SourceState:
        with self._lock:
            record = record.model_copy(update={"name": claim_name(record.name, self._names)})
            self._added += 1
            self._entries.append(SourceState(self._added, record))
            return self._entries[-1]

    def take(self, entry: SourceState, event: Event) -> None:
        with self._lock:
            if isinstance(event, Provenance):
                self._note(event)
                if entry.record.kind != "camera":
                    self._clear(entry)  # A file starts again on each connection.
            elif isinstance(event, Face):
                self._faces += event.number not in entry.faces
                entry.faces[event.number] = self._folder.put_face(entry.number, entry.record.name, event)
            elif isinstance(event, pb.Ack):
                entry.record = record = wire.source_of(event.source).model_copy(
                    update={"name": entry.record.name}
                )
                counts = entry.number - 1, self._added, record.frames, event.expected_frames or None
                self._on_progress(Progress(record.name, *counts, self._faces))
                if self._roll_s and time.monotonic() - self._opened_s > self._roll_s:
                    self._roll()

    def fail(self, entry: SourceState, error: FacesrError) -> None:
        """What the source has given so far is kept."""
        with self._lock:
            entry.error = printable(str(error))
            if entry.faces or entry.record.frames:
                entry.record.ended_early = entry.error

    def _open(self) -> None:
        name = datetime.now(UTC).strftime("%Y-%m-%dT%H%M%SZ")
        self._folder = ResultFolder(self._out / name if self._roll_s else self._out).__enter__()
        self._opened_s = time.monotonic()

    def _roll(self) -> None:
        """So that a crash costs the record of one period at most, and memory does not grow with the days."""
        self.finish()
        self._open()
        self._entries = [entry for entry in self._entries if not (entry.error or entry.record.ended_early)]
        for entry in self._entries:
            entry.faces = {}

    def _manifest(self) -> Manifest:
        read = [entry for entry in self._entries if not entry.error or entry.record.ended_early]
        failures = [FailureRecord(name=e.record.name, error=e.error) for e in self._entries if e.error]
        if not read or not self._provenance:
            raise NothingReadError([failure.error for failure in failures] or ["nothing was sent"])
        faces = [face for entry in read for face in sorted(entry.faces.values(), key=lambda f: f.anchor)]
        return Manifest(
            **dict(self._provenance), sources=[entry.record for entry in read], failures=failures, faces=faces
        )

    def _note(self, provenance: Provenance) -> None:
        """A server that was upgraded meanwhile may have other models, and the record names them all."""
        self._provenance = self._provenance or provenance
        self._provenance.models += [
            model for model in provenance.models if model not in self._provenance.models
        ]

    def _clear(self, entry: SourceState) -> None:
        while entry.faces:
            self._folder.remove_face(entry.faces.popitem()[1])
            self._faces -= 1
