"""The request parameters and response descriptions that several routes share."""

from typing import Annotated, Any

from fastapi import Depends, Query, Request, Response
from fastapi.security import HTTPBearer
from pydantic import Field

from facesr.core.settings import Options
from facesr.serve.access import owner_of

COOKIE = "facesr_token"


def responds_with(media_type: str) -> dict[str, Any]:
    """Return the decorator arguments of a route that does not answer in JSON."""
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


class UploadOptions(Options):
    sequence: bool = Field(default=False, description="The files are numbered frames of one video.")

    @property
    def chosen(self) -> dict[str, float]:
        return self.model_dump(exclude={"sequence"}, exclude_unset=True, exclude_none=True)


async def _owner(request: Request, _: Annotated[object, Depends(HTTPBearer(auto_error=False))]) -> str:
    # The page's pictures and links cannot send a header, so a cookie counts too.
    authorization = request.headers.get("authorization") or f"Bearer {request.cookies.get(COOKIE, '')}"
    return owner_of(authorization, request.app.state.owners)


Owner = Annotated[str, Depends(_owner)]


async def _chosen(request: Request, options: Annotated[UploadOptions, Query()]) -> UploadOptions:
    # FastAPI fills in every default, which would hide the server's own settings.
    return UploadOptions(**options.model_dump(include=set(request.query_params)))


QueryOptions = Annotated[UploadOptions, Depends(_chosen)]
