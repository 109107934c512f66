"""The route that answers a small request at once, and stores nothing."""

import asyncio
import base64
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from facesr.cases.manifest import Manifest
from facesr.core.errors import BusyError, LimitError
from facesr.core.settings import Options, Settings
from facesr.serve.context import Context
from facesr.serve.http.multipart import OPENAPI_BODY, receive_files
from facesr.serve.http.parameters import Owner, QueryOptions
from facesr.serve.http.uploads import UploadLimit
from facesr.serve.jobs.work import restore_received
from facesr.serve.received import Received


class Restored(BaseModel):
    manifest: Manifest
    pictures: dict[str, str] = Field(description="PNG files in base64, keyed by their paths in the manifest.")


def direct_routes(context: Context, uploads: UploadLimit) -> APIRouter:
    router, limits = APIRouter(prefix="/v1", tags=["direct"]), context.settings
    slots = asyncio.Semaphore(limits.direct_at_once)
    # The event loop's own thread pool is small, and uploads and the readiness check need it.
    threads = ThreadPoolExecutor(limits.direct_at_once, "direct")
    max_bytes = min(round(limits.max_direct_mb * 10**6), limits.max_upload_bytes)

    def work(received: Received, sequence: bool, settings: Settings, out: Path, stop: Event) -> Restored:
        manifest = restore_received(context, received, sequence, settings, out, stop)
        if stop.is_set():
            raise LimitError(f"this takes over {limits.max_direct_s:g} s; submit it as a job")
        paths = [path for face in manifest.finds for path in face.images.paths]
        pictures = {path: base64.b64encode((out / path).read_bytes()).decode() for path in paths}
        return Restored(manifest=manifest, pictures=pictures)

    @router.post("/restore", openapi_extra=OPENAPI_BODY)
    async def restore(owner: Owner, options: QueryOptions, request: Request) -> Restored:
        """Return the faces in a few small videos or stills. By default the limits are 20 MB and 30 s."""
        settings = limits.with_options(Options(**options.chosen))
        context.check_pipeline()
        if slots.locked():
            raise BusyError(f"{limits.direct_at_once} direct calls are running; try again, or submit a job")
        with uploads.admitting(owner), context.temporary_folder() as scratch:
            received, out, stop = Received(Path(scratch)), Path(scratch) / "result", Event()
            await receive_files(request, lambda _, name: received.add(name).open("wb"), max_bytes, limits)
            # A call takes its slot only now, so that a slow upload holds up nobody else.
            async with slots:
                loop = asyncio.get_running_loop()
                timer = loop.call_later(limits.max_direct_s, stop.set)
                try:
                    return await loop.run_in_executor(
                        threads, work, received, options.sequence, settings, out, stop
                    )
                finally:
                    timer.cancel()

    return router
