"""What several routes take from a request."""

from typing import Annotated

from fastapi import Depends, Query, Request
from fastapi.security import HTTPBearer
from pydantic import Field

from facesr.serve.access import owner_of
from facesr.settings import Options


class UploadOptions(Options):
    sequence: bool = Field(default=False, description="The files are numbered frames of one video.")

    @property
    def chosen(self) -> dict[str, float]:
        return self.model_dump(exclude={"sequence"}, exclude_unset=True, exclude_none=True)


async def _owner(request: Request, _: Annotated[object, Depends(HTTPBearer(auto_error=False))]) -> str:
    return owner_of(request.headers.get("authorization"), request.app.state.owners)


Owner = Annotated[str, Depends(_owner)]


async def _chosen(request: Request, options: Annotated[UploadOptions, Query()]) -> UploadOptions:
    # FastAPI fills in every default, which would hide the server's own settings.
    return UploadOptions(**options.model_dump(include=set(request.query_params)))


Chosen = Annotated[UploadOptions, Depends(_chosen)]
