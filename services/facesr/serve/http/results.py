"""Routes that return a job's result."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from facesr.cases.folder import FACES, MANIFEST, REPORT, manifest_json
from facesr.cases.manifest import FaceRecord, Manifest
from facesr.cases.report import render_report
from facesr.core.errors import NotFoundError
from facesr.serve.http.parameters import Owner, responds_with
from facesr.serve.jobs.case import Case, Cases
from facesr.serve.jobs.early_faces import read_early_faces
from facesr.serve.jobs.repository import JobRepository

_PICTURE = re.compile(r"[0-9m]{1,9}-[0-9]{1,9}-[a-z]{1,20}\.png")


class EarlyFaces(BaseModel):
    faces: list[FaceRecord]
    next: int = Field(description="Give it as `after` for those that come later.")


def result_routes(repository: JobRepository, cases: Cases) -> APIRouter:
    """Below a job, the paths are those of a result folder, so relative links in its files work."""
    router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["results"])

    def download(case: Case, manifest: Manifest, name: str) -> Response:
        headers = {"Content-Disposition": f'attachment; filename="facesr-{name}.zip"'}
        return StreamingResponse(_zipped(case.files(manifest)), 200, headers, "application/zip")

    @router.get(f"/{MANIFEST}", response_model=Manifest)
    def get_manifest(owner: Owner, job_id: str) -> Response:
        return Response(manifest_json(cases.open(owner, job_id).manifest), media_type="application/json")

    @router.get(f"/{REPORT}", **responds_with("text/html"))
    def get_report(owner: Owner, job_id: str) -> Response:
        return Response(render_report(cases.open(owner, job_id).manifest), media_type="text/html")

    @router.get(f"/{FACES}")
    def get_early_faces(
        owner: Owner, job_id: str, after: Annotated[int, Query(ge=0, le=10**9)] = 0
    ) -> EarlyFaces:
        """Return faces as they are found. Following `next` gives each face once, even across a takeover."""
        job = repository.find(owner, job_id)
        has_result = job.outcome() and job.result_folder()
        faces, cursor = read_early_faces(job, after)
        if has_result and not cursor:
            # A finished job that has no log gives all of its faces as one batch.
            faces, cursor = [face for face in Case(job).manifest.faces if not face.revision], 1
        return EarlyFaces(faces=faces, next=cursor)

    @router.get(f"/{FACES}/{{name}}", **responds_with("image/png"))
    def get_picture(owner: Owner, job_id: str, name: str) -> Response:
        job = repository.find(owner, job_id)
        if not _PICTURE.fullmatch(name) or not (png := job.picture(f"{FACES}/{name}")):
            raise NotFoundError("the result has no such picture")
        return Response(png, media_type="image/png")

    @router.get(f"/{FACES}/{{face_id}}/result.zip", **responds_with("application/zip"))
    def get_face_zip(owner: Owner, job_id: str, face_id: str) -> Response:
        """Download a result folder that has only this face."""
        case = cases.open(owner, job_id)
        face = case.manifest.face(face_id)
        return download(case, case.manifest.extract_of(face), f"{job_id}-face-{face.id}")

    @router.get("/result.zip", **responds_with("application/zip"))
    def get_zip(owner: Owner, job_id: str) -> Response:
        """Download the whole result folder."""
        case = cases.open(owner, job_id)
        return download(case, case.manifest, job_id)

    return router


class _ZipBuffer(io.RawIOBase):
    """Collects what `zipfile` writes. It cannot seek, so `zipfile` writes a streamable archive."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def write(self, data: Any) -> int:
        self._parts.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        parts, self._parts = self._parts, []
        return b"".join(parts)


def _zipped(files: Iterator[tuple[str, bytes]]) -> Iterator[bytes]:
    sink = _ZipBuffer()
    # PNG gains nothing from deflating, but some readers refuse a stored file whose size comes after it.
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in files:
            archive.writestr(name, data)
            yield sink.take()
    yield sink.take()
