"""The journal of a run: an append-only file of JSON lines, from which the manifest is built."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from facesr.cases.manifest import FaceRecord, FailureRecord, Manifest
from facesr.cases.report import clock
from facesr.core.errors import InputError, NothingReadError, SettingsError
from facesr.core.records import Provenance, SourceRecord


class RunStarted(BaseModel):
    kind: Literal["run"] = "run"
    inputs: str | None
    """A fingerprint of the input files. A run without one, such as a camera's, cannot be resumed."""


class ProvenanceChanged(BaseModel):
    kind: Literal["provenance"] = "provenance"
    provenance: Provenance


class SourceChanged(BaseModel):
    kind: Literal["source"] = "source"
    source: int
    fields: dict[str, Any]
    """The fields of the source's record that differ from the last entry's."""
    settled_s: float = 0
    """Everyone who was seen before this time is in the journal."""


class FaceFound(BaseModel):
    """A later face with the same id replaces this one."""

    kind: Literal["face"] = "face"
    source: int | None
    """None for a face that a person added to the unfinished result."""
    face: FaceRecord


class CheckpointReached(BaseModel):
    kind: Literal["checkpoint"] = "checkpoint"
    source: int
    state: str
    """The pipeline's `Checkpoint`, as JSON."""


class SourceRewound(BaseModel):
    """The source will be searched again, so the faces that will be found again are dropped."""

    kind: Literal["rewind"] = "rewind"
    source: int
    to_checkpoint: bool


class SourceEnded(BaseModel):
    kind: Literal["end"] = "end"
    source: int
    error: str | None


type Entry = (
    RunStarted
    | ProvenanceChanged
    | SourceChanged
    | FaceFound
    | CheckpointReached
    | SourceRewound
    | SourceEnded
)


def read_entries(path: Path) -> Iterator[tuple[Entry, int]]:
    """Yield each entry with the offset of its end. A last line with no newline was cut off."""
    adapter: TypeAdapter[Entry] = TypeAdapter(Annotated[Entry, Field(discriminator="kind")])
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if line.endswith(b"\n"):
                try:
                    yield adapter.validate_json(line), file.tell()
                except ValidationError as error:
                    raise InputError(
                        str(SettingsError.from_validation(error, f"{path}, line {number}"))
                    ) from error


@dataclass
class SourceState:
    fields: dict[str, Any] = field(default_factory=dict)
    settled_s: float = 0
    faces: dict[str, FaceRecord] = field(default_factory=dict)
    checkpoint: str | None = None
    faces_at_checkpoint: int = 0
    ended: bool = False
    error: str | None = None

    @property
    def is_complete(self) -> bool:
        return self.ended and not self.error

    def record(self) -> SourceRecord:
        try:
            return SourceRecord.model_validate(self.fields)
        except ValidationError as error:
            raise InputError(str(SettingsError.from_validation(error, "a source in the journal"))) from error


@dataclass
class RunState:
    """What the entries so far add up to."""

    inputs: str | None = None
    provenance: Provenance | None = None
    sources: dict[int, SourceState] = field(default_factory=dict)
    revised: dict[str, FaceRecord] = field(default_factory=dict)

    @property
    def faces(self) -> list[FaceRecord]:
        """Each source's faces in order of time, doubtful ones too, and then the revised ones."""
        by_source = (
            sorted(it.faces.values(), key=lambda face: (face.anchor, face.id)) for it in self.sources.values()
        )
        return [*(face for faces in by_source for face in faces), *self.revised.values()]

    @property
    def is_worth_keeping(self) -> bool:
        return any(
            source.faces or source.checkpoint or source.is_complete for source in self.sources.values()
        )

    def apply(self, entry: Entry) -> None:
        match entry:
            case RunStarted():
                self.inputs = entry.inputs
            case ProvenanceChanged():
                self.provenance = entry.provenance
            case FaceFound(source=None):
                self.revised[entry.face.id] = entry.face
            case FaceFound(source=int(number)):
                self._source(number).faces[entry.face.id] = entry.face
            case SourceChanged():
                source = self._source(entry.source)
                source.fields, source.settled_s = source.fields | entry.fields, entry.settled_s
            case CheckpointReached():
                source = self._source(entry.source)
                source.checkpoint, source.faces_at_checkpoint = entry.state, len(source.faces)
            case SourceRewound():
                source = self._source(entry.source)
                if not entry.to_checkpoint:
                    source.checkpoint, source.faces_at_checkpoint = None, 0
                source.faces = dict(islice(source.faces.items(), source.faces_at_checkpoint))
                source.ended, source.error, source.settled_s = False, None, 0
            case SourceEnded():
                source = self._source(entry.source)
                source.ended, source.error = True, entry.error
                if not entry.error:
                    source.checkpoint = None

    def manifest(self, interruption: str | None = None) -> Manifest:
        """Build the manifest, but for its people. Given an `interruption`, it says what was not searched.

        Raises `NothingReadError` if a run that was not interrupted has read no source.
        """
        records, failures = [], []
        for source in self.sources.values():
            record, error = source.record(), source.error
            was_read = bool(source.faces or record.width or record.dropped_packets)
            if interruption and not source.ended and was_read:
                record.ended_early = (
                    f"{interruption}, so faces after {clock(source.settled_s)} may be missing"
                )
            elif interruption and not source.ended:
                error = f"{record.name}: not read, because {interruption}"
            elif error:
                record.ended_early = error
            if was_read or not error:
                records.append(record)
            if error:
                failures.append(FailureRecord(name=record.name, error=error))
        if not (records or interruption):
            raise NothingReadError([failure.error for failure in failures])
        provenance = self.provenance or Provenance(software={}, models=[], settings={})
        return Manifest(
            **dict(provenance),
            unfinished=bool(interruption),
            sources=records,
            failures=failures,
            faces=[face for face in self.faces if not face.doubtful],
            doubtful=[face for face in self.faces if face.doubtful],
        )

    def _source(self, number: int) -> SourceState:
        return self.sources.setdefault(number, SourceState())
