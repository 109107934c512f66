"""Routes that go back to a job's footage: its frames, and restoring again by choice."""

import base64
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from facesr.cases.manifest import Choice, FaceRecord
from facesr.cases.recorded_bursts import recorded_burst
from facesr.core.errors import NotFoundError
from facesr.serve.http.parameters import Owner, responds_with
from facesr.serve.jobs.case import Cases
from facesr.video.stills import encode_png


class SourceFrame(BaseModel):
    index: int
    field: int | None
    png: str = Field(description="The recorded crop, in base64.")


def evidence_routes(cases: Cases) -> APIRouter:
    router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["evidence"])

    @router.get("/frame", **responds_with("image/png"))
    def get_frame(
        owner: Owner,
        job_id: str,
        index: Annotated[int, Query(ge=0)],
        field: Annotated[int, Query(ge=0, le=1)] = 0,
        source: str | None = None,
    ) -> Response:
        """Return a whole frame, upright. The header Frame-Time has its time in seconds."""
        case = cases.open(owner, job_id)
        with cases.replay(case, case.manifest.source(source)) as replay:
            frames = list(replay.between(index, index)) if index < replay.length else []
        if not frames:
            raise NotFoundError(f"the source has no frame {index}")
        frame = frames[min(field, len(frames) - 1)]
        headers = {"Frame-Time": f"{frame.time.time_s:.6f}"}
        return Response(encode_png(frame.picture.whole_rgb()), 200, headers, "image/png")

    @router.get("/faces/{face_id}/frames")
    def get_source_frames(owner: Owner, job_id: str, face_id: str) -> list[SourceFrame]:
        """Return the crops that went into a face's pictures, with the anchor first."""
        case = cases.open(owner, job_id)
        face = case.manifest.face(face_id)
        with cases.replay(case, case.manifest.source(face.source)) as replay:
            burst = recorded_burst(face, replay.between(face.frames[0].index, face.frames[-1].index))
        return [
            SourceFrame(
                index=crop.time.index,
                field=crop.time.field,
                png=base64.b64encode(encode_png(crop.rgb)).decode(),
            )
            for crop in burst.crops
        ]

    @router.post("/faces", status_code=201)
    def revise(owner: Owner, job_id: str, choice: Choice) -> FaceRecord:
        """Restore a face from other frames or from a box, and add it to the result with that choice."""
        return cases.revise(cases.open(owner, job_id), choice)

    return router
