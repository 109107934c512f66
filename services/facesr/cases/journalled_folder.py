"""A result folder while it is being written. Wherever the writing stops, the faces so far can be recovered.

A face's pictures are written inside the journal's folder, then its entry is appended, and then they are moved
to `faces`. So each picture on record is in one of those two places, even while a better one replaces it.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from facesr.cases.folder import (
    FACES,
    JOURNAL,
    MANIFEST,
    REPORT,
    path_within,
    read_manifest,
    write_report_file,
    write_result,
)
from facesr.cases.journal import Entry, FaceFound, RunStarted, RunState, SourceRewound, read_entries
from facesr.cases.manifest import FaceRecord, Manifest
from facesr.cases.people import with_people
from facesr.core.errors import OutputError
from facesr.files import file_sha256, writing_to
from facesr.identity.description import Embed

INTERRUPTED = "the run was interrupted"


class JournalledFolder:
    """One thread at a time may use this. It holds a lock from `claim` or `recover` to `release`."""

    def __init__(self, path: Path, reserve_bytes_per_face: int = 8192) -> None:
        self.path, self.state = path, RunState()
        self._work = path / JOURNAL
        self._journal, self._reserve = self._work / "entries.jsonl", self._work / "reserve"
        self._lock = FileLock(self._work / "lock", blocking=False, thread_local=False)
        self._reserve_bytes = reserve_bytes_per_face
        self._is_new = False
        self._failure: BaseException | None = None

    @property
    def has_journal(self) -> bool:
        return self._journal.is_file()

    def claim(self, inputs: str | None) -> None:
        """Start a run in a folder that holds no result. `inputs` is as in `RunStarted`."""
        with writing_to(self.path):
            if self.path.exists() and not self.path.is_dir():
                raise OutputError(f"{self.path} is a file; name a folder for the results")
            if (self.path / MANIFEST).exists() or (self.path / REPORT).exists():
                raise OutputError(f"{self.path} already holds a result; choose another folder")
            if (self.path / FACES).exists():
                raise OutputError(
                    f"{self.path} holds '{FACES}', perhaps from an unfinished run; choose another folder"
                )
            if any(path.name != "lock" for path in self._work.glob("*")):
                raise OutputError(f"{self.path} holds '{JOURNAL}' already; choose another folder")
            self._is_new = not self.path.exists()
            self._work.mkdir(parents=True, exist_ok=True)
            self._acquire()
            # Of two runs that start together, only one can make this file.
            self._journal.touch(exist_ok=False)
        try:
            self.append(RunStarted(inputs=inputs))
            with writing_to(self.path):
                (self.path / FACES).mkdir()
        except BaseException:
            self.remove()
            raise
        self._grow_reserve(4 * self._reserve_bytes)

    def recover(self) -> None:
        """Take over from a run that has stopped, and bring the pictures into line with its journal."""
        with writing_to(self.path):
            if not self._lock.is_locked:
                self._acquire()
            self._reserve.unlink(missing_ok=True)
            self.state, self._failure, end = RunState(), None, 0
            for entry, end in read_entries(self._journal):  # noqa: B007
                self.state.apply(entry)
            os.truncate(self._journal, end)
            (self.path / FACES).mkdir(exist_ok=True)
            if (self.path / MANIFEST).exists():
                for face in read_manifest(self.path).faces:
                    if face.revision and face.id not in self.state.revised:
                        self.append(FaceFound(source=None, face=face))
            for source in self.state.sources.values():
                # Only a power cut, or someone else's hand, takes a picture that is on record.
                if lost := [face.id for face in source.faces.values() if not self._recover_pictures(face)]:
                    source.faces = {key: face for key, face in source.faces.items() if key not in lost}
                    source.checkpoint, source.ended, source.settled_s = None, False, 0
            for pending in self._work.glob("*.png"):
                pending.unlink()
            self._remove_unlisted_pictures()

    def append(self, entry: Entry) -> None:
        with self._writing():
            self._write(self._journal, "ab", entry.model_dump_json().encode() + b"\n")
        self.state.apply(entry)

    def put_face(self, source: int, face: FaceRecord, pictures: dict[str, bytes]) -> None:
        """Put a face on record, in place of any earlier one with its id."""
        earlier = self.state.sources[source].faces.get(face.id)
        with self._writing():
            for relative, png in pictures.items():
                self._write(self._pending(relative), "wb", png)
            self.append(FaceFound(source=source, face=face))
            for relative in pictures:
                self._pending(relative).replace(self.path / relative)
            for relative in set(earlier.images.paths if earlier else ()) - pictures.keys():
                (self.path / relative).unlink(missing_ok=True)
        if not earlier:
            self._grow_reserve(self._reserve_bytes)

    def rewind(self, source: int, to_checkpoint: bool) -> None:
        """Drop the faces that searching a source again, from its checkpoint or its start, will find again."""
        had_faces = bool(self.state.sources[source].faces)
        with self._writing():
            # An unfinished result that was made meanwhile would list them.
            for name in (MANIFEST, REPORT):
                (self.path / name).unlink(missing_ok=True)
            self.append(SourceRewound(source=source, to_checkpoint=to_checkpoint))
            if had_faces:
                self._remove_unlisted_pictures()

    def write_result(self, interruption: str | None = None, embed: Embed | None = None) -> Manifest:
        """Write the manifest and the report. The journal stays only if the run can still be resumed."""
        manifest = with_people(self.state.manifest(interruption), self.path, embed)
        with writing_to(self.path):
            self._reserve.unlink(missing_ok=True)
            write_result(self.path, manifest)
            if not (interruption and self.state.inputs):
                self._remove_journal()
        return manifest

    def remove(self) -> None:
        """Leave the folder as it was before `claim`."""
        with suppress(OSError):
            for name in (MANIFEST, REPORT):
                (self.path / name).unlink(missing_ok=True)
            shutil.rmtree(self.path / FACES, ignore_errors=True)
            self._remove_journal()
            if self._is_new:
                self.path.rmdir()

    def release(self) -> None:
        self._lock.release()

    def _acquire(self) -> None:
        try:
            self._lock.acquire()
        except Timeout:
            raise OutputError(f"{self.path}: another run is still writing there") from None

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """After a failed write the journal may end in half a line, so nothing more may be written."""
        if self._failure:
            raise OutputError(f"{self.path}: an earlier write there failed") from self._failure
        try:
            with writing_to(self.path):
                yield
        except BaseException as error:
            self._failure = error
            raise

    def _write(self, path: Path, mode: str, data: bytes) -> None:
        with path.open(mode) as file:
            file.write(data)
            if not self.state.inputs:
                # What cannot be searched again has to survive a power cut too.
                file.flush()
                os.fsync(file.fileno())

    def _grow_reserve(self, size: int) -> None:
        """Hold disk space for the result of a run that cannot be resumed, in case the disk fills."""
        if not self.state.inputs:
            with suppress(OSError), self._reserve.open("ab") as file:
                # A file system could compress zeros to nothing.
                file.write(os.urandom(size))

    def _pending(self, relative: str) -> Path:
        return self._work / Path(relative).name

    def _recover_pictures(self, face: FaceRecord) -> bool:
        """Move the face's pictures into place, and return whether all of them are whole."""
        for kind, relative in face.images:
            if not relative:
                continue
            path, pending, sha256 = (
                path_within(self.path, relative),
                self._pending(relative),
                face.sha256.get(kind),
            )
            if path and pending.is_file() and file_sha256(pending) == sha256:
                pending.replace(path)
            if not (path and path.is_file() and file_sha256(path) == sha256):
                return False
        return True

    def _remove_unlisted_pictures(self) -> None:
        listed = {self.path / relative for face in self.state.faces for relative in face.images.paths}
        for path in set((self.path / FACES).glob("[0-9]*-[0-9]*-*.png")) - listed:
            path.unlink()

    def _remove_journal(self) -> None:
        self._journal.unlink(missing_ok=True)
        # Windows cannot delete a file that is open.
        self.release()
        shutil.rmtree(self._work, ignore_errors=True)


def write_report(path: Path) -> Manifest:
    """Write a folder's report again. If its run was interrupted, first make a result of the faces so far."""
    folder = JournalledFolder(path)
    try:
        if folder.has_journal:
            folder.recover()
            return folder.write_result(INTERRUPTED)
    finally:
        folder.release()
    write_report_file(path, manifest := read_manifest(path))
    return manifest
