"""Names for the arrays that stages exchange."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[Any]
"""uint8 pixels: (height, width, 3) RGB, or (height, width) for one plane. Stacks add a first axis."""

Floats = NDArray[Any]
"""Real numbers. A box is x1, y1, x2, y2, where the top left pixel spans 0..1 on each axis."""

Indices = NDArray[Any]
"""Integer positions, or a boolean mask."""


def to_pixels(values: Floats) -> Pixels:
    """Round values on the 0..255 scale to uint8."""
    return np.asarray(np.clip(np.rint(values), 0, 255), np.uint8)
