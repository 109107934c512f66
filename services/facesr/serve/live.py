"""The latest faces of a live stream, for the page. They are only in memory, and go when the stream ends."""

import secrets
from datetime import UTC, datetime

from pydantic import BaseModel

from facesr.cases.folder import filed
from facesr.cases.manifest import FaceRecord
from facesr.core.records import Face


class LiveFace(FaceRecord):
    arrived: datetime


class CameraView(BaseModel):
    id: str
    name: str
    since: datetime
    faces: list[LiveFace]


class LiveCamera:
    def __init__(self, owner: str, name: str, *, max_faces: int = 12, max_bytes: int = 2 * 2**20) -> None:
        """The latest `max_faces` faces are kept, or fewer if their pictures take over `max_bytes`."""
        self._max_faces, self._max_bytes = max_faces, max_bytes
        self.id, self.owner = secrets.token_hex(8), owner
        self._name, self._since = name, datetime.now(UTC)
        self._faces: dict[int, tuple[LiveFace, dict[str, bytes]]] = {}

    def show(self, face: Face) -> None:
        record, files = filed(f"1-{face.number:03d}", self._name, face)
        self._faces[face.number] = LiveFace(**dict(record), arrived=datetime.now(UTC)), files
        while len(self._faces) > self._max_faces or (len(self._faces) > 1 and self._size() > self._max_bytes):
            del self._faces[next(iter(self._faces))]

    def view(self) -> CameraView:
        """Return the camera with its faces, newest first."""
        faces = [record for record, _ in reversed(self._faces.values())]
        return CameraView(id=self.id, name=self._name, since=self._since, faces=faces)

    def picture(self, path: str) -> bytes | None:
        return next((files[path] for _, files in self._faces.values() if path in files), None)

    def _size(self) -> int:
        return sum(len(png) for _, files in self._faces.values() for png in files.values())
