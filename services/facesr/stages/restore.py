"""Runs U-Net+GEU2 on an aligned burst of any size."""

from itertools import product

import cv2
import numpy as np

from facesr.arrays import Floats, Pixels, to_pixels
from facesr.models.runtime import Runtime
from facesr.models.shapes import MAX_FRAMES, TILES, smallest_holding

_MULTIPLE_PX = 16
_TILE_PX = TILES[-1][0]
_MARGIN_PX = 32
_MIRRORED_UP_TO_PX = 96
"""A stack this small is also restored mirrored, and the two are averaged. It needs most and costs least."""
_GREY_LEVELS = 3


class Restorer:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime

    def __call__(self, stack: Pixels) -> Pixels:
        """One picture from 1 to 7 aligned frames, (n, height, width, 3) with the anchor first."""
        correction = self._tiled(stack)
        if max(stack.shape[1:3]) <= _MIRRORED_UP_TO_PX:
            correction = (correction + self._tiled(stack[:, :, ::-1])[:, ::-1]) / 2
        if _is_grey(stack[0]):
            correction = cv2.cvtColor(correction, cv2.COLOR_RGB2GRAY)[..., None]
        return to_pixels(stack[0] + correction)

    def _tiled(self, stack: Pixels) -> Floats:
        correction: Floats = np.empty(stack.shape[1:], np.float32)
        # Tiles bound the memory that a large face takes.
        for (rows, keep_rows), (columns, keep_columns) in product(*map(_tiles, stack.shape[1:3])):
            tile = self._correction(stack[:, rows, columns])
            correction[rows, columns][keep_rows, keep_columns] = tile[keep_rows, keep_columns]
        return correction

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


def _tiles(length_px: int) -> list[tuple[slice, slice]]:
    """Along one axis, each tile's span and the part of it that is kept. Later tiles overwrite."""
    step = _TILE_PX - 2 * _MARGIN_PX
    starts = range(0, max(length_px - 2 * _MARGIN_PX, 1), step)
    return [(slice(start, start + _TILE_PX), slice(_MARGIN_PX if start else 0, None)) for start in starts]


def _is_grey(rgb: Pixels) -> bool:
    """Night footage is grey, perhaps with a cast, and must not gain colour."""
    colour = cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb)[..., 1:]
    return bool(colour.std(axis=(0, 1)).max() < _GREY_LEVELS / 2)
