"""Runs U-Net+GEU2 on an aligned burst of any size."""

from collections.abc import Callable
from itertools import product

import cv2
import numpy as np

from facesr.core.arrays import Floats, Pixels, to_pixels
from facesr.core.bursts import MAX_FRAMES
from facesr.models.runtime import Runtime
from facesr.models.shapes import TILES, smallest_holding
from facesr.restoration.quality import is_grey

_MULTIPLE_PX = 16
_TILE_PX = TILES[-1][0]
_MARGIN_PX = 40
_MIRRORED_UP_TO_PX = 96
"""A stack this small is also restored mirrored, and the two are averaged. It needs most and costs least."""


class Restorer:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime

    def __call__(self, stack: Pixels) -> Pixels:
        """One picture from 1 to 7 aligned frames, (n, height, width, 3) with the anchor first."""
        correction = tiled(stack, self._correction)
        if max(stack.shape[1:3]) <= _MIRRORED_UP_TO_PX:
            correction = (correction + tiled(stack[:, :, ::-1], self._correction)[:, ::-1]) / 2
        if is_grey(stack[0]):
            # Night footage must not gain colour.
            correction = cv2.cvtColor(correction, cv2.COLOR_RGB2GRAY)[..., None]
        return to_pixels(stack[0] + correction)

    def _correction(self, stack: Pixels) -> Floats:
        count, height, width, _ = stack.shape
        if self.runtime.any_shape:
            # The graph wants one frame beside the anchor, even if it is marked unusable.
            length, rows, columns = (
                max(count, 2),
                height + -height % _MULTIPLE_PX,
                width + -width % _MULTIPLE_PX,
            )
        else:
            length, (rows, columns) = MAX_FRAMES, smallest_holding(TILES, height, width)
        padding = ((0, length - count), (0, rows - height), (0, columns - width), (0, 0))
        frames = np.pad(stack, padding, mode="symmetric")
        usable = (np.arange(length) < count).astype(np.float32)
        return np.asarray(self.runtime({"frames": frames[None], "usable": usable[None]})[0, :height, :width])


def tiled(stack: Pixels, correct: Callable[[Pixels], Floats], scale: int = 1) -> Floats:
    """What `correct` gives for the stack, at `scale` times its size. Tiles bound the memory that it takes."""
    _, height, width, _ = stack.shape
    correction: Floats = np.empty((height * scale, width * scale, 3), np.float32)
    for (top, skip_rows), (left, skip_columns) in product(_tiles(height), _tiles(width)):
        tile = correct(stack[:, top : top + _TILE_PX, left : left + _TILE_PX])
        place = correction[top * scale :, left * scale :][: tile.shape[0], : tile.shape[1]]
        kept = np.s_[skip_rows * scale :, skip_columns * scale :]
        place[kept] = tile[kept]
    return correction


def _tiles(length_px: int) -> list[tuple[int, int]]:
    """Along one axis, each tile's start and the margin that it leaves to the one before."""
    step = _TILE_PX - 2 * _MARGIN_PX
    starts = range(0, max(length_px - 2 * _MARGIN_PX, 1), step)
    return [(start, _MARGIN_PX if start else 0) for start in starts]
