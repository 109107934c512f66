"""Records a run's sources and faces in a result folder as they come."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import RLock
from typing import Self

from pydantic import TypeAdapter, ValidationError

from facesr.cases.folder import MANIFEST, filed
from facesr.cases.journal import CheckpointReached, ProvenanceChanged, SourceChanged, SourceEnded
from facesr.cases.journalled_folder import INTERRUPTED, JournalledFolder
from facesr.cases.manifest import FaceRecord, Manifest
from facesr.core.errors import FacesrError, OutputError
from facesr.core.records import Face, Provenance, SourceRecord
from facesr.files import printable
from facesr.identity.description import Embed
from facesr.pipeline.events import Checkpoint


class ResultWriter:
    """A context that any thread may write to. Sources are numbered from 1.

    If it is left without `finish`, nothing that was found is lost. A run over files keeps its journal for the
    same run to go on from. Any other run gets a result that is marked as unfinished.
    """

    def __init__(
        self,
        path: Path,
        provenance: Provenance | None = None,
        inputs: str | None = None,
        progress_interval_s: float = 10,
    ) -> None:
        """An interrupted run there is resumed if it had this provenance and this hash of its `inputs`."""
        self.path, self._folder = path, JournalledFolder(path)
        self._provenance, self._inputs, self._progress_interval_s = provenance, inputs, progress_interval_s
        self._records: dict[int, SourceRecord] = {}
        self._settled_s: dict[int, float] = {}
        self._lock, self._is_finished = RLock(), False

    def __enter__(self) -> Self:
        try:
            if self._folder.has_journal:
                self._take_over()
            else:
                self._folder.claim(self._inputs)
        except BaseException:
            self._folder.release()
            raise
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        with self._lock:
            try:
                if not self._is_finished:
                    self._keep_what_was_found(error)
            finally:
                self._folder.release()

    @property
    def face_ids(self) -> set[str]:
        with self._lock:
            return {face.id for face in self._folder.state.faces if not face.doubtful}

    def set_provenance(self, provenance: Provenance) -> None:
        with self._lock:
            if provenance != self._folder.state.provenance:
                self._folder.append(ProvenanceChanged(provenance=provenance))

    def add_source(self, number: int, record: SourceRecord) -> None:
        """Start a source, or replace its record. Later changes to the record are picked up."""
        with self._lock:
            if self._provenance:
                self.set_provenance(self._provenance)
            source = self._folder.state.sources.get(number)
            if not (source and source.is_complete):
                self._records[number] = record
            if not source:
                self._save_source(number)

    def is_complete(self, number: int) -> bool:
        """Return whether an earlier run in this folder searched the source to its end."""
        with self._lock:
            return self._folder.state.sources[number].is_complete

    def rewind(self, number: int) -> Checkpoint | None:
        """Prepare to search a source. Return its last checkpoint, if any, and drop the later faces."""
        with self._lock:
            source, checkpoint = self._folder.state.sources[number], None
            with suppress(ValidationError):
                checkpoint = _checkpoints().validate_json(source.checkpoint) if source.checkpoint else None
            self._folder.rewind(number, to_checkpoint=checkpoint is not None)
            return checkpoint

    def put_progress(self, number: int, settled_s: float) -> None:
        """Note that everyone who was seen before this time has been put. The journal is told now and then."""
        with self._lock:
            self._settled_s[number] = settled_s = min(max(settled_s, 0), self._records[number].duration_s)
            saved = self._folder.state.sources[number]
            if settled_s - saved.settled_s >= self._progress_interval_s or not saved.fields.get("width"):
                self._save_source(number)

    def put_face(self, number: int, face: Face) -> FaceRecord:
        """Put a face on record, in place of any earlier one of its number."""
        record, pictures = filed(f"{number}-{face.number:03d}", self._records[number].name, face)
        with self._lock:
            self._save_source(number)
            self._folder.put_face(number, record, pictures)
        return record

    def put_checkpoint(self, number: int, checkpoint: Checkpoint) -> None:
        if self._inputs:
            entry = CheckpointReached(source=number, state=_checkpoints().dump_json(checkpoint).decode())
            with self._lock:
                self._save_source(number)
                self._folder.append(entry)

    def end_source(self, number: int, error: str | None = None) -> None:
        """With an error, the source is listed as a failure. Whatever it gave before is kept."""
        with self._lock:
            self._save_source(number)
            self._folder.append(SourceEnded(source=number, error=error and printable(error)))

    def finish(self, embed: Embed | None = None) -> Manifest:
        """Write the manifest and the report. Raises `NothingReadError` if no source could be read."""
        with self._lock:
            for number in self._records:
                self._save_source(number)
            manifest = self._folder.write_result(embed=embed)
            self._is_finished = True
            return manifest

    def _save_source(self, number: int) -> None:
        saved = self._folder.state.sources.get(number)
        fields, settled_s = self._records[number].model_dump(), self._settled_s.get(number, 0)
        if saved:
            fields = {name: value for name, value in fields.items() if value != saved.fields.get(name)}
        if fields or (saved and settled_s != saved.settled_s):
            self._folder.append(SourceChanged(source=number, fields=fields, settled_s=settled_s))

    def _take_over(self) -> None:
        self._folder.recover()
        state = self._folder.state
        if not (state.is_worth_keeping or (self.path / MANIFEST).exists()):
            self._folder.remove()
            self._folder = JournalledFolder(self.path)
            self._folder.claim(self._inputs)
        elif not state.inputs or (state.inputs, state.provenance) != (self._inputs, self._provenance):
            other = "other inputs" if state.inputs != self._inputs else "other settings, models or software"
            run = f"an interrupted run with {other}" if state.inputs else "an interrupted run"
            raise OutputError(
                f"{self.path} holds {run}; `facesr report` on it makes a result of its faces so far. "
                "Choose another folder for this run"
            )

    def _keep_what_was_found(self, error: BaseException | None) -> None:
        if not self._folder.state.is_worth_keeping:
            self._folder.remove()
            return
        advice = "The faces so far are kept, and the same command goes on from there."
        if not self._inputs:
            try:
                self._folder.recover()
                self._folder.write_result(
                    f"{INTERRUPTED} ({_cause(error)})" if _cause(error) else INTERRUPTED
                )
                advice = "The faces so far are kept there, in a result that is marked as unfinished."
            except FacesrError:
                advice = (
                    "The faces so far are kept, and `facesr report` on that folder makes a result of them."
                )
        if error:
            error.add_note(advice)


def _cause(error: BaseException | None) -> str | None:
    """Return why a write failed, without the path, which does not belong in a result."""
    return error.__cause__.strerror if error and isinstance(error.__cause__, OSError) else None


@cache
def _checkpoints() -> TypeAdapter[Checkpoint]:
    return TypeAdapter(Checkpoint)
