"""Frames and their times. A picture stays in its own planes, and converts only what is asked for."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from facesr.core.arrays import Floats, Pixels

_GBR_TO_RGB = np.array([[0, 0, 1, 0], [1, 0, 0, 0], [0, 1, 0, 0]], np.float64)


@cache
def yuv_to_rgb(red_share: float, blue_share: float, full_range: bool) -> Floats:
    """Return the (3, 4) affine map from 8-bit Y, Cb and Cr, given a standard's luma coefficients."""
    green_share = 1 - red_share - blue_share
    red, blue = 2 * (1 - red_share), 2 * (1 - blue_share)
    green = [1, -blue * blue_share / green_share, -red * red_share / green_share]
    linear = np.array([[1, 0, red], green, [1, blue, 0]])
    if not full_range:
        linear = linear * [255 / 219, 255 / 224, 255 / 224]
    return np.column_stack([linear, -linear @ [0 if full_range else 16, 128, 128]])


@dataclass(frozen=True)
class Picture:
    """A decoded picture. It is upright and has square pixels."""

    planes: tuple[Pixels, ...]
    """Y, Cb and Cr, the last two perhaps at half size on either axis; or G, B and R."""
    to_rgb: Floats

    @classmethod
    def from_rgb(cls, rgb: Pixels) -> Picture:
        red, green, blue = cv2.split(rgb)
        return cls((green, blue, red), _GBR_TO_RGB)

    @property
    def brightness(self) -> Pixels:
        return self.planes[0]

    @property
    def is_rgb(self) -> bool:
        return self.to_rgb is _GBR_TO_RGB

    @property
    def width(self) -> int:
        return int(self.planes[0].shape[1])

    @property
    def height(self) -> int:
        return int(self.planes[0].shape[0])

    def whole_rgb(self) -> Pixels:
        return self.rgb(0, 0, self.width, self.height)

    def rgb(self, left: int, top: int, right: int, bottom: int) -> Pixels:
        """Return a copy of a rectangle. Past the picture's edge, the edge's pixels repeat."""
        height, width = self.planes[0].shape
        if 0 <= left < right <= width and 0 <= top < bottom <= height:
            return self._within(left, top, right, bottom)
        x1, y1 = min(max(left, 0), width - 1), min(max(top, 0), height - 1)
        x2, y2 = max(min(right, width), x1 + 1), max(min(bottom, height), y1 + 1)
        rows = np.clip(np.arange(top, bottom), y1, y2 - 1) - y1
        columns = np.clip(np.arange(left, right), x1, x2 - 1) - x1
        return self._within(x1, y1, x2, y2).take(rows, axis=0).take(columns, axis=1)

    def _within(self, x1: int, y1: int, x2: int, y2: int) -> Pixels:
        first, second, third = self.planes
        x_shift, y_shift = second.shape[1] < first.shape[1], second.shape[0] < first.shape[0]
        coarse = np.s_[y1 >> y_shift : (y2 + y_shift) >> y_shift, x1 >> x_shift : (x2 + x_shift) >> x_shift]
        # The first of these three is room for the finer plane, so that one call enlarges them all.
        merged = cv2.merge([second[coarse], second[coarse], third[coarse]])
        if x_shift or y_shift:
            merged = cv2.resize(merged, None, None, 1 + x_shift, 1 + y_shift, cv2.INTER_NEAREST)
            merged = merged[y1 & y_shift :, x1 & x_shift :][: y2 - y1, : x2 - x1]
        merged[..., 0] = first[y1:y2, x1:x2]
        return cv2.transform(merged, self.to_rgb)


@dataclass(frozen=True)
class FrameTime:
    """When a frame was taken."""

    index: int
    """Counts decoded frames from 0."""
    time_s: float
    """The frame's own timestamp, less the first frame's. It may jump, even backwards."""
    clock_s: float
    """Media time with the jumps taken out. It always rises."""
    field: int | None = None
    """In interlaced video, 0 for a frame's earlier field and 1 for its later one."""

    @property
    def tick_s(self) -> float:
        """The clock, moved just off the round times that rounding errors put on either side of a tick."""
        return self.clock_s + 1e-4

    def has_reached(self, clock_s: float) -> bool:
        return self.tick_s >= clock_s


@dataclass(frozen=True)
class Frame:
    picture: Picture
    time: FrameTime
    standalone: bool = False
    """The frame is a still. It may have nothing to do with its neighbours, so the detector must see it."""
