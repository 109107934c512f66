"""Names for the arrays that stages exchange."""

from base64 import b64decode, b64encode
from io import BytesIO
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator


def _to_text(array: NDArray[Any]) -> str:
    np.save(file := BytesIO(), array, allow_pickle=False)
    return b64encode(file.getvalue()).decode()


def _from_text(text: str) -> NDArray[Any]:
    return np.load(BytesIO(b64decode(text)), allow_pickle=False)


_Array = Annotated[NDArray[Any], PlainValidator(_from_text), PlainSerializer(_to_text)]
"""In JSON, as in a checkpoint, an array is a .npy file in base64."""

Pixels = _Array
"""uint8 pixels: (height, width, 3) RGB, or (height, width) for one plane. Stacks add a first axis."""

Floats = _Array
"""Real numbers. A box is x1, y1, x2, y2, where the top left pixel spans 0..1 on each axis."""

Indices = _Array
"""Integer positions, or a boolean mask."""


def to_pixels(values: Floats) -> Pixels:
    """Round values on the 0..255 scale to uint8."""
    return np.asarray(np.clip(np.rint(values), 0, 255), np.uint8)
