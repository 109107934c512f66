"""The route that answers a small request at once, and stores nothing."""

import asyncio
import base64
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from facesr.cases.manifest import Manifest
from facesr.core.errors import BusyError, LimitError
from facesr.core.settings import Options
from facesr.serve.context import Context
from facesr.serve.http.multipart import BODY, receive_files
from facesr.serve.http.parameters import Chosen, Owner
from facesr.serve.jobs.work import restore_received
from facesr.serve.received import Received

MAX_BYTES = 20 * 10**6
_MAX_S = 30
_AT_ONCE = 4


class Restored(BaseModel):
    manifest: Manifest
    pictures: dict[str, str] = Field(description="PNG files in base64, by their paths in the manifest.")


def direct_routes(context: Context) -> APIRouter:
    router, slots = APIRouter(prefix="/v1", tags=["direct"]), asyncio.Semaphore(_AT_ONCE)

    @router.post("/restore", openapi_extra=BODY)
    async def restore(_: Owner, options: Chosen, request: Request) -> Restored:
        """The faces in up to 20 MB of videos or stills, if that takes under 30 s. For more, submit a job."""
        settings = context.settings.with_options(Options(**options.chosen))
        context.check_ready()
        if slots.locked():
            raise BusyError(f"{_AT_ONCE} direct calls are in work already; try again, or submit a job")
        async with slots:
            with TemporaryDirectory(prefix="facesr-") as scratch:
                received, out, stop = Received(Path(scratch)), Path(scratch) / "result", Event()
                max_bytes = min(MAX_BYTES, context.settings.max_upload_bytes)
                await receive_files(
                    request, lambda _, name: received.add(name).open("wb"), max_bytes, context.settings.idle_s
                )
                timer = asyncio.get_running_loop().call_later(_MAX_S, stop.set)
                try:
                    manifest = await asyncio.to_thread(
                        restore_received, context, received, options.sequence, settings, out, stop
                    )
                finally:
                    timer.cancel()
                if stop.is_set():
                    raise LimitError(f"this takes over {_MAX_S} s; submit it as a job")
                paths = [path for face in manifest.faces for path in face.images.paths]
                pictures = {path: base64.b64encode((out / path).read_bytes()).decode() for path in paths}
        return Restored(manifest=manifest, pictures=pictures)

    return router
