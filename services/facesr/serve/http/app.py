"""The HTTP application: its routes, the probes, and the one mapping from errors to statuses."""

import logging
from collections.abc import Callable

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel

from facesr import __version__
from facesr.core import errors
from facesr.serve.context import Context
from facesr.serve.disks import DISK_FULL, is_disk_full
from facesr.serve.http.cameras import CallGateways, camera_routes
from facesr.serve.http.direct import direct_routes
from facesr.serve.http.evidence import evidence_routes
from facesr.serve.http.guard import Guard
from facesr.serve.http.jobs import job_routes
from facesr.serve.http.page import page_routes
from facesr.serve.http.results import result_routes
from facesr.serve.http.uploads import UploadLimit
from facesr.serve.jobs.case import Cases
from facesr.serve.jobs.repository import JobRepository
from facesr.serve.metrics import exposition

_STATUS: dict[type[errors.FacesrError], int] = {
    errors.AccessError: 401,
    errors.NotFoundError: 404,
    errors.StalledError: 408,
    errors.ConflictError: 409,
    errors.LimitError: 413,
    errors.InputError: 422,
    errors.SettingsError: 422,
    errors.BusyError: 429,
    errors.UnavailableError: 503,
}
_STATUS_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "2"}, 503: {"Retry-After": "2"}}


class Detail(BaseModel):
    detail: str


def http_app(
    context: Context, repository: JobRepository, on_accept: Callable[[], None], call_gateways: CallGateways
) -> FastAPI:
    # FastAPI's own documentation pages load their scripts from outside.
    app = FastAPI(
        title="facesr",
        version=__version__,
        docs_url=None,
        redoc_url=None,
        responses={status: {"model": Detail} for status in ("4XX", "5XX")},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.owners = context.settings.owners
    app.add_middleware(Guard, context=context)
    cases, uploads = Cases(context, repository), UploadLimit(context.settings.max_uploads)
    for router in (
        job_routes(context, repository, uploads, on_accept),
        result_routes(repository, cases),
        evidence_routes(cases),
        direct_routes(context, uploads),
        camera_routes(call_gateways),
        page_routes(context.settings),
    ):
        app.include_router(router)

    async def explain(_: Request, error: Exception) -> Response:
        if isinstance(error, RequestValidationError):
            error = errors.SettingsError.from_validation(error, "request")
        elif is_disk_full(error):
            error = errors.UnavailableError(DISK_FULL)
        status = next((status for kind, status in _STATUS.items() if isinstance(error, kind)), 500)
        if status == 500:
            logging.getLogger(__name__).error("a request failed", exc_info=error)
            context.metrics.errors.labels("http").inc()
        detail = "the server failed; its log has the cause" if status == 500 else str(error)
        return JSONResponse({"detail": detail}, status, _STATUS_HEADERS.get(status))

    for kind in (errors.FacesrError, RequestValidationError, OSError, Exception):
        app.add_exception_handler(kind, explain)

    @app.get("/healthz", tags=["service"])
    async def health() -> Detail:
        """The gateway is alive."""
        return Detail(detail="alive")

    @app.get("/readyz", tags=["service"])
    async def readiness() -> Detail:
        """The models answer and the disks have room. If not, the status is 503 and `detail` says why."""
        if fault := context.fault:
            raise errors.UnavailableError(fault)
        return Detail(detail="ready")

    @app.get("/metrics", tags=["service"], response_class=Response)
    async def metrics(only_own: bool = False) -> Response:
        """Return the Prometheus metrics of every gateway, or with `only_own`, those of this one."""
        return Response(
            exposition(dict(await call_gateways("metrics_snapshot", only_own=only_own))),
            media_type=CONTENT_TYPE_LATEST,
        )

    return app
