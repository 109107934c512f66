"""Runs U-Net+GEU2 on an aligned burst of any size."""

from collections.abc import Callable
from functools import partial
from itertools import product

import cv2
import numpy as np

from facesr.core.arrays import Floats, Pixels, to_pixels
from facesr.core.errors import ModelError
from facesr.models.runtime import Runtime
from facesr.models.shapes import TILES, smallest_holding
from facesr.restoration.align import SCALE
from facesr.restoration.quality import is_grey
from facesr.restoration.settings import RESTORER, RestorerSettings

_MULTIPLE_PX = 16
"""A stack is padded to a multiple of this, which the U-Net can halve at every level."""


class Restorer:
    def __init__(self, runtime: Runtime, settings: RestorerSettings = RESTORER) -> None:
        self.runtime, self._settings = runtime, settings
        if runtime.facts.scale != SCALE:
            raise ModelError(
                f"{runtime.model.path} enlarges {runtime.facts.scale} times, and facesr's grid is {SCALE}"
            )

    def __call__(self, stack: Pixels) -> Pixels:
        """Make one picture from aligned frames, (n, height, width, 3) with the anchor first."""
        stack = stack[: self.runtime.facts.max_frames]
        correct = partial(tiled, correct=self._correction, settings=self._settings)
        correction = correct(stack)
        if max(stack.shape[1:3]) <= self._settings.mirror_up_to_px:
            correction = (correction + correct(stack[:, :, ::-1])[:, ::-1]) / 2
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
            length, (rows, columns) = self.runtime.facts.max_frames, smallest_holding(TILES, height, width)
        padding = ((0, length - count), (0, rows - height), (0, columns - width), (0, 0))
        frames = np.pad(stack, padding, mode="symmetric")
        usable = (np.arange(length) < count).astype(np.float32)
        return np.asarray(self.runtime({"frames": frames[None], "usable": usable[None]})[0, :height, :width])


def tiled(
    stack: Pixels, correct: Callable[[Pixels], Floats], scale: int = 1, settings: RestorerSettings = RESTORER
) -> Floats:
    """Apply `correct`, which enlarges by `scale`, to the stack tile by tile, and join the results."""
    _, height, width, _ = stack.shape
    correction: Floats = np.empty((height * scale, width * scale, 3), np.float32)
    for (top, skip_rows), (left, skip_columns) in product(_tiles(height, settings), _tiles(width, settings)):
        tile = correct(stack[:, top : top + settings.tile_px, left : left + settings.tile_px])
        place = correction[top * scale :, left * scale :][: tile.shape[0], : tile.shape[1]]
        kept = np.s_[skip_rows * scale :, skip_columns * scale :]
        place[kept] = tile[kept]
    return correction


def _tiles(length_px: int, settings: RestorerSettings) -> list[tuple[int, int]]:
    """Return each tile's start along one axis, and the margin that it leaves to the one before."""
    step = settings.tile_px - 2 * settings.tile_margin_px
    starts = range(0, max(length_px - 2 * settings.tile_margin_px, 1), step)
    return [(start, settings.tile_margin_px if start else 0) for start in starts]
