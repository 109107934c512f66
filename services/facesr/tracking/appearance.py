"""What a face looks like, and the search for that look in a later frame."""

from functools import cached_property

import cv2
import numpy as np

from facesr.core import boxes
from facesr.core.arrays import Floats, Pixels
from facesr.core.frames import Picture
from facesr.restoration.quality import is_grey

_PATCH_PX = 20
"""A face is compared at about this size, whatever its own."""
_HEAD_PX = 16
_HEAD_SHIFT_PX = 2
_HEAD_SIDES = np.array([0.8, 1.2])
"""In face sizes: the face and hairline, with little background."""
_HEAD_ZOOMS = (0.88, 1.0, 1.14)
_COLOUR_WEIGHTS = np.array([1, 3, 3], np.float32)
_BLACK = np.array([0, 128, 128], np.float32) * _COLOUR_WEIGHTS
_NOISE = 3 * 4.0**2


def _best_match(area: Pixels, patch: Pixels, spread: float) -> tuple[Floats, float]:
    """Where the patch fits the area best, to a fraction of a pixel, and its likeness there.

    Likeness is 1 less the squared difference over both patches' variance (Lin's concordance).
    Unlike correlation, it falls when brightness or colour differ, which tells people apart.
    """
    misfit = cv2.matchTemplate(area, patch, cv2.TM_SQDIFF)
    least, _, (x, y), _ = cv2.minMaxLoc(misfit)
    height, width = patch.shape[:2]
    variance = spread + _spread(area[y : y + height, x : x + width]) + _NOISE
    place = np.array([x + _vertex(misfit[y], x), y + _vertex(misfit[:, x], y)])
    return place, 1 - least / (height * width * variance)


def _spread(patch: Pixels) -> float:
    deviation = cv2.meanStdDev(patch)[1].ravel()
    return float(deviation @ deviation)


def _vertex(values: Floats, at: int) -> float:
    if not 0 < at < len(values) - 1:
        return 0.0
    before, here, after = values[at - 1 : at + 2].tolist()
    return float((before - after) / (2 * (before + after - 2 * here) + 1e-6))


def _shrunk(picture: Picture, left: int, top: int, columns: int, rows: int, step: int) -> Pixels:
    rgb = picture.rgb(left, top, left + columns * step, top + rows * step)
    return cv2.resize(rgb, (columns, rows), interpolation=cv2.INTER_AREA) if step > 1 else rgb


class Template:
    """A detected face's own pixels, for following it until the next detection."""

    def __init__(self, picture: Picture, box: Floats) -> None:
        self._step = max(1, round(float(boxes.size(box)) / _PATCH_PX))
        left, top = np.rint(box[:2]).astype(int).tolist()
        columns, rows = np.maximum(np.rint(boxes.extent(box) / self._step), 2).astype(int).tolist()
        self._patch = _shrunk(picture, left, top, columns, rows, self._step)
        self._spread = _spread(self._patch)
        self._box_in_patch = box - [left, top, left, top]

    def find(self, picture: Picture, expected: Floats, reach_px: float) -> tuple[Floats, float]:
        """The face's box within `reach_px` of the expected one, and its likeness."""
        step, reach = self._step, int(reach_px / self._step) + 1
        rows, columns = self._patch.shape[:2]
        left, top = (round(value) - reach * step for value in (expected - self._box_in_patch)[:2].tolist())
        area = _shrunk(picture, left, top, columns + 2 * reach, rows + 2 * reach, step)
        place, likeness = _best_match(area, self._patch, self._spread)
        x, y = (place * step).tolist()
        return self._box_in_patch + (left + x, top + y, left + x, top + y), likeness


class AppearancePatch:
    """A face at a fixed size, for telling whether someone has come back into view."""

    def __init__(self, picture: Picture, box: Floats) -> None:
        size_px, side = boxes.size(box), _HEAD_PX + 2 * _HEAD_SHIFT_PX
        sides = _HEAD_SIDES * size_px * side / _HEAD_PX * _HEAD_ZOOMS[-1]
        region = boxes.around(boxes.centre(box) - [0, 0.05 * size_px], sides)
        rgb = picture.rgb(*np.rint(region).astype(int).tolist())
        self._rgb = cv2.resize(rgb, (2 * side, 2 * side), interpolation=cv2.INTER_AREA)

    @cached_property
    def _zoomed(self) -> list[Floats]:
        """At several sizes, because boxes vary. Colour counts extra: a turn changes it least."""
        whole = cv2.cvtColor(self._rgb, cv2.COLOR_RGB2YCrCb) * _COLOUR_WEIGHTS
        side = len(whole) // 2
        trims = (round(side * (1 - zoom / _HEAD_ZOOMS[-1])) for zoom in _HEAD_ZOOMS)
        parts = (whole[trim : 2 * side - trim, trim : 2 * side - trim] for trim in trims)
        return [cv2.resize(part, (side, side), interpolation=cv2.INTER_AREA) for part in parts]

    @property
    def _brightness(self) -> float:
        """Of the middle, which is all face."""
        quarter = len(self._rgb) // 4
        return float(self._rgb[quarter:-quarter, quarter:-quarter].mean()) + 1

    def likeness(self, other: AppearancePatch, any_light: bool = False) -> float:
        inner = self._zoomed[1][_HEAD_SHIFT_PX:-_HEAD_SHIFT_PX, _HEAD_SHIFT_PX:-_HEAD_SHIFT_PX]
        if any_light:
            inner = (inner - _BLACK) * (other._brightness / self._brightness) + _BLACK
        theirs = other._zoomed
        if any_light and is_grey(self._rgb) != is_grey(other._rgb):
            # The camera has switched between day and night.
            inner, theirs = inner[..., 0], [zoomed[..., 0] for zoomed in theirs]
        spread = _spread(inner)
        return max(_best_match(zoomed, inner, spread)[1] for zoomed in theirs)
