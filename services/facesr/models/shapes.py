"""The few input shapes that between them cover every picture and every face, as height and width."""

from collections.abc import Sequence

Shape = tuple[int, int]

SHARED_CANVASES = (
    (96, 96),
    (128, 160),
    (192, 192),
    (256, 224),
    (288, 288),
    (320, 352),
    (384, 384),
    (448, 448),
    (512, 544),
    (576, 672),
)
"""The detector's canvases for any number of small regions together."""
LARGE_CANVASES = ((768, 1280), (1216, 2048), (2048, 2048))
"""The detector's canvases for one large region. A larger picture is tiled."""

TILES = ((48, 48), (64, 64), (96, 96), (128, 128), (176, 176), (224, 224))
"""The restorer's input shapes. A larger face is tiled."""

MAX_BATCH = 8
"""A server takes at most this many inputs in one batch."""

EMBEDDER_CROP_PX, EMBEDDING_DIMENSIONS = 64, 128

ENHANCER_CELL_PX = 4
"""The enhancer works on squares of this side."""


def smallest_holding(shapes: Sequence[Shape], height: int, width: int) -> Shape:
    return next(shape for shape in shapes if shape[0] >= height and shape[1] >= width)
