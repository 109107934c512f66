"""Routes that submit, watch, cancel and delete jobs."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from facesr.core.errors import BusyError, ConflictError, NotFoundError, UnavailableError
from facesr.core.settings import Options
from facesr.serve.context import Context
from facesr.serve.http.multipart import OPENAPI_BODY, receive_files
from facesr.serve.http.parameters import Owner, QueryOptions
from facesr.serve.http.uploads import UploadLimit
from facesr.serve.jobs.records import Job, JobSpec, Outcome
from facesr.serve.jobs.repository import JobRepository, now


class JobPage(BaseModel):
    jobs: list[Job]
    next: str | None = Field(description="Give it as `before` for the next page.")


def job_routes(
    context: Context, repository: JobRepository, uploads: UploadLimit, on_accept: Callable[[], None]
) -> APIRouter:
    router, settings = APIRouter(prefix="/v1/jobs", tags=["jobs"]), context.settings

    @router.post("", status_code=202, openapi_extra=OPENAPI_BODY)
    async def submit_job(owner: Owner, options: QueryOptions, request: Request, response: Response) -> Job:
        """Submit videos or stills. Once this answers, the job will run, even after a restart."""
        settings.with_options(Options(**options.chosen))
        if (
            sum(job.owner == owner for job in await asyncio.to_thread(repository.queue))
            >= settings.max_queued_jobs
        ):
            raise BusyError(f"you have {settings.max_queued_jobs} jobs queued already; wait for one to end")
        job = repository.new(owner)
        try:
            with uploads.admitting(owner), job.uploading():
                files = await receive_files(
                    request,
                    lambda number, _: job.store.writing(job.path(f"inputs/{number}")),
                    settings.max_upload_bytes,
                    settings,
                )
            spec = JobSpec(created=now(), files=files, sequence=options.sequence, options=options.chosen)
            await asyncio.to_thread(job.accept, spec)
        except BaseException:
            with suppress(UnavailableError):
                await asyncio.to_thread(job.delete)
            raise
        on_accept()
        response.headers["Location"] = f"{router.prefix}/{job.id}"
        return Job(id=job.id, state="queued", created=spec.created, files=files)

    @router.get("")
    def list_jobs(
        owner: Owner, limit: Annotated[int, Query(ge=1, le=200)] = 50, before: str | None = None
    ) -> JobPage:
        """List your jobs, newest first."""
        jobs: list[Job] = []
        for job in repository.owned_by(owner):
            if before is None or job.id < before:
                with suppress(NotFoundError):
                    jobs.append(repository.describe(job, context.fault))
            if len(jobs) > limit:
                return JobPage(jobs=jobs[:limit], next=jobs[limit - 1].id)
        return JobPage(jobs=jobs, next=None)

    @router.get("/{job_id}")
    def get_job(owner: Owner, job_id: str) -> Job:
        """Return a job's state and progress."""
        return repository.describe(repository.find(owner, job_id), context.fault)

    @router.post("/{job_id}/cancel")
    def cancel_job(owner: Owner, job_id: str) -> Job:
        """Stop a job that has not ended. It keeps no result."""
        job = repository.find(owner, job_id)
        context.metrics.jobs.labels("cancelled").inc(job.end(Outcome(state="cancelled", ended=now())))
        shown = repository.describe(job)
        if shown.state != "cancelled":
            raise ConflictError(f"the job has ended already, as {shown.state}")
        return shown

    @router.delete("/{job_id}", status_code=204)
    def delete_job(owner: Owner, job_id: str) -> None:
        """Delete a job, in any state, with its uploads and pictures."""
        repository.find(owner, job_id).delete()

    return router
