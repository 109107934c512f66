"""Serves the analyst's page, and keeps her token for it."""

from importlib.resources import files
from pathlib import PurePath

from fastapi import APIRouter, Request, Response

from facesr.core.errors import NotFoundError
from facesr.serve.http.parameters import COOKIE, Owner

_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def page_routes() -> APIRouter:
    router = APIRouter(include_in_schema=False)
    parts = {part.name: part.read_bytes() for part in files("facesr.serve").joinpath("page").iterdir()}

    @router.get("/page/{name}")
    async def get_part(name: str) -> Response:
        if name not in parts:
            raise NotFoundError("the page has no such part")
        return Response(parts[name], media_type=_TYPES.get(PurePath(name).suffix))

    @router.get("/")
    async def get_page() -> Response:
        return await get_part("index.html")

    @router.post("/v1/session", status_code=204)
    async def sign_in(_: Owner, request: Request, response: Response) -> None:
        """Turns the Authorization header into a cookie that scripts cannot read, until the browser closes."""
        token = request.headers.get("authorization", "").partition(" ")[2].strip()
        secure = request.headers.get("origin", "").startswith("https:")
        response.set_cookie(COOKIE, token, path="/v1", secure=secure, httponly=True, samesite="strict")

    @router.delete("/v1/session", status_code=204)
    async def sign_out(response: Response) -> None:
        response.delete_cookie(COOKIE, "/v1")

    @router.get("/v1/session")
    async def get_session(owner: Owner, request: Request) -> dict[str, str | None]:
        return {"owner": owner if request.app.state.owners else None}

    return router
