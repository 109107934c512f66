"""Decides when and where the detector looks: at what moves, at tracks, and now and then at everything."""

from collections.abc import Callable

import cv2
import numpy as np

from facesr.core import boxes
from facesr.core.arrays import Floats, Indices, Pixels
from facesr.core.frames import Frame, Picture
from facesr.core.settings import Settings
from facesr.detection.detector import Region

_CELL_PX = 8
_MARGIN_CELLS = 2
_MIN_CHANGE = 7
"""Brightness levels, after averaging over 4x4 pixels."""
_NOISE_FACTOR = 5
_WHOLE_SHARE = 0.7
"""Past this share of the picture, as with a moving camera or a change of light, look at all of it."""
_TRACK_CONTEXT = 1.5


class MotionGate:
    """One camera's memory of what the detector last saw."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._earlier: list[Pixels] = []
        self._next_look_s = self._next_sweep_s = -np.inf

    def is_due(self, frame: Frame) -> bool:
        return frame.standalone or frame.time.clock_s + 1e-4 >= self._next_look_s

    def pass_turn(self, frame: Frame) -> None:
        self._next_look_s = _next_tick_s(frame, 1 / self._settings.looks_per_s)

    def regions(self, frame: Frame, tracked_at: Callable[[float], Floats]) -> list[Region] | None:
        """Where to look in this frame, given the tracks' boxes at a time; None between looks."""
        if not self.is_due(frame):
            return None
        self.pass_turn(frame)
        clock_s, picture = frame.time.clock_s + 1e-4, frame.picture
        small = _halved(_halved(_whole_cells(picture)))
        earlier, self._earlier = self._earlier, [small, *self._earlier[:1]]
        if clock_s < self._next_sweep_s:
            cells, tracked = _changed(small, earlier), tracked_at(clock_s)
            if not (len(tracked) or cells.any()):
                return []
            rectangles = _rectangles(cells, tracked)
            if boxes.area(rectangles).sum() < _WHOLE_SHARE * picture.width * picture.height:
                return [_region(picture, *rectangle) for rectangle in rectangles.tolist()]
        self._next_sweep_s = _next_tick_s(frame, self._settings.sweep_s)
        return [_region(picture, 0, 0, picture.width, picture.height)]


def _next_tick_s(frame: Frame, period_s: float) -> float:
    """Ticks fall at the same times wherever the reading began."""
    return ((frame.time.clock_s + 1e-4) // period_s + 1) * period_s if period_s else 0


def _halved(plane: Pixels) -> Pixels:
    """OpenCV halves several times faster than it shrinks by any other factor."""
    return cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _whole_cells(picture: Picture) -> Pixels:
    bottom, right = -picture.height % _CELL_PX, -picture.width % _CELL_PX
    if bottom or right:
        return cv2.copyMakeBorder(picture.brightness, 0, bottom, 0, right, cv2.BORDER_REPLICATE)
    return picture.brightness


def _changed(small: Pixels, earlier: list[Pixels]) -> Pixels:
    """Cells that differ from both earlier looks. Where someone merely left, only one differs."""
    change = cv2.min(cv2.absdiff(small, earlier[0]), cv2.absdiff(small, earlier[-1]))
    sample = np.sort(change[::7, ::7], axis=None, kind="stable")
    noise = int(sample[len(sample) // 2])
    # A high median is a moving camera, not noise, and must not hide what moves.
    limit = max(_MIN_CHANGE, _NOISE_FACTOR * min(noise, 3))
    moved = cv2.threshold(change, limit, 255, cv2.THRESH_BINARY)[1]
    return cv2.threshold(_halved(moved), 100, 1, cv2.THRESH_BINARY)[1]


def _rectangles(cells: Pixels, tracked: Floats) -> Indices:
    """Rectangles that cover the changed cells and the tracks with a margin, and do not overlap."""
    wanted = cv2.dilate(cells, None, iterations=_MARGIN_CELLS)  # type: ignore[call-overload]
    around_tracks = boxes.around(boxes.centre(tracked), boxes.extent(tracked) * _TRACK_CONTEXT + 2 * _CELL_PX)
    corners = np.rint(around_tracks / _CELL_PX).astype(int).tolist()
    while True:
        for left, top, right, bottom in corners:
            wanted[max(top, 0) : max(bottom, 0), max(left, 0) : max(right, 0)] = 1
        outlines = cv2.findContours(wanted, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        merged = sorted([x, y, x + w, y + h] for x, y, w, h in map(cv2.boundingRect, outlines))
        if merged == corners:
            return np.array(merged, int).reshape(-1, 4) * _CELL_PX
        corners = merged


def _region(picture: Picture, left: int, top: int, right: int, bottom: int) -> Region:
    right, bottom = min(right, picture.width), min(bottom, picture.height)
    cut = (left > 0, top > 0, right < picture.width, bottom < picture.height)
    return Region(picture.rgb(left, top, right, bottom), left, top, cut)
