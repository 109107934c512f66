"""Serves the analyst's page, and signs her in."""

from importlib.resources import files
from pathlib import PurePath

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from facesr.core.errors import AccessError, NotFoundError
from facesr.serve.access import owner_of
from facesr.serve.http.parameters import COOKIE, Owner
from facesr.serve.settings import ServiceSettings

_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def page_routes(settings: ServiceSettings) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    parts = {part.name: part.read_bytes() for part in files("facesr.serve").joinpath("page").iterdir()}

    @router.get("/page/{name}")
    async def get_part(name: str) -> Response:
        if name not in parts:
            raise NotFoundError("the page has no such part")
        return Response(parts[name], media_type=_TYPES.get(PurePath(name).suffix))

    @router.get("/")
    async def get_page(request: Request, token: str | None = None) -> Response:
        """Serve the page. The sign-in link sets the cookie, and redirects to clear the address bar."""
        if token is None:
            return await get_part("index.html")
        try:
            owner_of(f"Bearer {token}", settings.owners)
        except AccessError:
            return RedirectResponse("./#/stale-link", 303)
        response = RedirectResponse("./", 303)
        _set_cookie(response, token.strip(), secure=request.url.scheme == "https")
        return response

    @router.post("/v1/session", status_code=204)
    async def sign_in(_: Owner, request: Request, response: Response) -> None:
        """Turn the Authorization header into the cookie."""
        token = request.headers.get("authorization", "").partition(" ")[2].strip()
        _set_cookie(response, token, secure=request.headers.get("origin", "").startswith("https:"))

    @router.delete("/v1/session", status_code=204)
    async def sign_out(response: Response) -> None:
        response.delete_cookie(COOKIE, "/v1")

    @router.get("/v1/session")
    async def get_session(owner: Owner) -> dict[str, str | None]:
        return {"owner": None if settings.local_token else owner}

    return router


def _set_cookie(response: Response, token: str, secure: bool) -> None:
    """Keep the token until the browser closes, where scripts cannot read it."""
    response.set_cookie(COOKIE, token, path="/v1", secure=secure, httponly=True, samesite="strict")
