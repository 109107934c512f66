"""Routes that give a job's result."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse

from facesr.errors import NotFoundError
from facesr.media.results import FACES, MANIFEST, REPORT
from facesr.record import Manifest
from facesr.serve.http.parameters import Owner
from facesr.serve.jobs.shelf import Shelf
from facesr.serve.jobs.store import Store

_PICTURE = re.compile(r"[0-9]{1,9}-[0-9]{1,9}-[a-z]{1,20}\.png")


def _gives(media_type: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


def result_routes(shelf: Shelf) -> APIRouter:
    """Below a job, the paths are those of a result folder, so the manifest's and the report's resolve."""
    router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["results"])

    def file(owner: str, job_id: str, name: str | None, media_type: str) -> Response:
        job = shelf.find(owner, job_id)
        if not name or (data := job.store.read(f"{job.result_folder()}/{name}")) is None:
            raise NotFoundError("the result has no such file")
        return Response(data, media_type=media_type)

    @router.get(f"/{MANIFEST}", response_model=Manifest)
    def get_manifest(owner: Owner, job_id: str) -> Response:
        return file(owner, job_id, MANIFEST, "application/json")

    @router.get(f"/{REPORT}", **_gives("text/html"))
    def get_report(owner: Owner, job_id: str) -> Response:
        return file(owner, job_id, REPORT, "text/html")

    @router.get(f"/{FACES}/{{name}}", **_gives("image/png"))
    def get_picture(owner: Owner, job_id: str, name: str) -> Response:
        return file(owner, job_id, f"{FACES}/{name}" if _PICTURE.fullmatch(name) else None, "image/png")

    @router.get("/result.zip", **_gives("application/zip"))
    def get_zip(owner: Owner, job_id: str) -> Response:
        """The whole result folder."""
        job = shelf.find(owner, job_id)
        headers = {"Content-Disposition": f'attachment; filename="facesr-{job.id}.zip"'}
        return StreamingResponse(_zipped(job.store, job.result_files()), 200, headers, "application/zip")

    return router


class _Sink(io.RawIOBase):
    """It cannot seek, so `zipfile` writes straight on."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def write(self, data: Any) -> int:
        self._parts.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        parts, self._parts = self._parts, []
        return b"".join(parts)


def _zipped(store: Store, files: dict[str, str]) -> Iterator[bytes]:
    sink = _Sink()
    # Deflated, though PNG gains nothing: some readers refuse a stored file whose size comes after it.
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, path in files.items():
            archive.writestr(name, b"".join(store.blocks(path)))
            yield sink.take()
    yield sink.take()
