"""Routes that show the live streams' latest faces, whichever gateway holds them."""

from collections.abc import Awaitable, Callable
from typing import Any

from fastapi import APIRouter, Response

from facesr.cases.folder import FACES
from facesr.core.errors import NotFoundError
from facesr.serve.http.parameters import Owner, responds_with
from facesr.serve.live import CameraView

CallGateways = Callable[..., Awaitable[list[Any]]]
"""Calls the named method of every gateway, and returns their answers."""


def camera_routes(call_gateways: CallGateways) -> APIRouter:
    router = APIRouter(prefix="/v1/cameras", tags=["cameras"])

    @router.get("")
    async def list_cameras(owner: Owner) -> list[CameraView]:
        """List your open live streams, each with its latest faces."""
        cameras = {camera.id: camera for own in await call_gateways("cameras", owner) for camera in own}
        return sorted(cameras.values(), key=lambda camera: (camera.name, camera.since))

    @router.get(f"/{{camera_id}}/{FACES}/{{name}}", **responds_with("image/png"))
    async def get_live_picture(owner: Owner, camera_id: str, name: str) -> Response:
        if png := next(
            filter(None, await call_gateways("live_picture", owner, camera_id, f"{FACES}/{name}")), None
        ):
            return Response(png, media_type="image/png")
        raise NotFoundError("there is no such picture among the latest")

    return router
