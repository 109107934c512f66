"""Copies an attempt's faces from its local result folder to the store."""

from collections import deque
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Lock

from facesr.cases.folder import MANIFEST, REPORT
from facesr.cases.manifest import FaceRecord, Manifest
from facesr.serve.jobs.early_faces import EarlyFaceWriter
from facesr.serve.jobs.repository import StoredJob


class ResultPublisher:
    """If the store fails, a method raises `UnavailableError`, and calling it again loses nothing."""

    def __init__(
        self, job: StoredJob, attempt: int, folder: Path, *, batch_size: int = 32, uploads_at_once: int = 8
    ) -> None:
        """Faces are listed in batches of up to `batch_size`, and `uploads_at_once` files go in parallel."""
        self._job, self._attempt, self._folder = job, attempt, folder
        self._batch_size, self._uploads_at_once = batch_size, uploads_at_once
        self._early, self._lock = EarlyFaceWriter(job), Lock()
        self._pending: deque[FaceRecord] = deque()
        self._uploaded: dict[str, FaceRecord] = {}

    def add(self, face: FaceRecord) -> None:
        """Queue a face whose pictures are in the folder. This does not wait for the store."""
        self._pending.append(face)

    def publish_pending(self) -> None:
        """Upload the next batch of queued faces and list them, unless an earlier attempt has done so."""
        with self._lock:
            batch = [self._pending[index] for index in range(min(len(self._pending), self._batch_size))]
            if not batch:
                return
            new = self._early.unlisted(batch)
            # The pipeline withdraws the faces of a source that fails, and their pictures may be gone.
            with suppress(FileNotFoundError):
                self._upload_faces(new)
            self._early.append([face for face in new if face.id in self._uploaded])
            for _ in batch:
                self._pending.popleft()

    def publish_result(self, manifest: Manifest) -> None:
        """Upload the rest of the finished folder, and list the faces that are not listed yet."""
        with self._lock:
            self._upload_faces(manifest.finds)
            for name in (REPORT, MANIFEST):
                self._upload(name)
            self._early.append(manifest.faces)
            self._pending.clear()

    def _upload_faces(self, faces: Iterable[FaceRecord]) -> None:
        def upload(face: FaceRecord) -> None:
            for path in face.images.paths:
                self._upload(path)
            self._uploaded[face.id] = face

        with ThreadPoolExecutor(self._uploads_at_once, "upload") as threads:
            list(threads.map(upload, [face for face in faces if self._uploaded.get(face.id) != face]))

    def _upload(self, path: str) -> None:
        data = (self._folder / path).read_bytes()
        self._job.store.write(self._job.path(f"results/{self._attempt}/{path}"), data)
