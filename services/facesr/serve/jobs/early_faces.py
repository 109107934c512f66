"""The log of a job's faces in the order in which they were found, which clients page through.

All attempts at a job share one log. It only grows and lists each face once, so a client's cursor stays
valid when another gateway takes the job over. This rests on face ids depending on the footage alone.
"""

from collections.abc import Iterable

from pydantic import TypeAdapter

from facesr.cases.manifest import FaceRecord
from facesr.serve.jobs.repository import StoredJob

_BATCH = TypeAdapter(list[FaceRecord])


def read_early_faces(job: StoredJob, cursor: int) -> tuple[list[FaceRecord], int]:
    """Return the faces from the cursor on, and the cursor for those that come later."""
    faces: list[FaceRecord] = []
    while data := job.store.read(_batch_path(job, cursor)):
        faces += _BATCH.validate_json(data)
        cursor += 1
    return faces, cursor


class EarlyFaceWriter:
    """Appends to the log. Two attempts may do so at once, if one was wrongly taken for dead."""

    def __init__(self, job: StoredJob) -> None:
        self._job, self._cursor = job, 0
        self._listed: set[str] = set()

    def unlisted(self, faces: Iterable[FaceRecord]) -> list[FaceRecord]:
        """Return those of the faces that no attempt has listed yet."""
        listed, self._cursor = read_early_faces(self._job, self._cursor)
        self._listed.update(face.id for face in listed)
        return list({face.id: face for face in faces if face.id not in self._listed}.values())

    def append(self, faces: list[FaceRecord]) -> None:
        """List the faces that are new. If another attempt writes the next batch first, look again."""
        while faces := self.unlisted(faces):
            self._job.store.create(_batch_path(self._job, self._cursor), _BATCH.dump_json(faces))


def _batch_path(job: StoredJob, number: int) -> str:
    return job.path(f"early/{number}.json")
