"""The type of a recipe's setting that is a probability or a part of a whole."""

from typing import Annotated

from pydantic import Field

Share = Annotated[float, Field(ge=0, le=1)]
