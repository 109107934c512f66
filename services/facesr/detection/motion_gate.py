"""The motion gate decides when a detection pass runs, and on which regions of interest (ROIs).

A pass covers what has moved and the tracked faces. Now and then it covers the whole picture.
"""

from collections.abc import Callable
from math import inf

import cv2
import numpy as np

from facesr.core import boxes
from facesr.core.arrays import Floats, Indices, Pixels
from facesr.core.frames import Frame, FrameTime, Picture
from facesr.core.settings import Settings
from facesr.detection.detector import Region
from facesr.detection.settings import MOTION_GATE, MotionGateSettings


class MotionGate:
    """Remembers what one source looked like at its last two detection passes."""

    def __init__(self, settings: Settings, thresholds: MotionGateSettings = MOTION_GATE) -> None:
        self._settings, self._thresholds = settings, thresholds
        self._thumbnails: list[Pixels] = []
        self._next_pass_s = self._next_sweep_s = -inf

    def is_due(self, frame: Frame) -> bool:
        """Return whether a detection pass falls on this frame."""
        return frame.standalone or frame.time.has_reached(self._next_pass_s)

    def skip_pass(self, frame: Frame) -> None:
        """Wait for the pass after this frame."""
        self._next_pass_s = _next_tick_s(frame.time, 1 / self._settings.looks_per_s)

    def hurry(self) -> None:
        """Make a pass due at once."""
        self._next_pass_s = -inf

    def regions(self, frame: Frame, tracked_boxes: Callable[[float], Floats]) -> list[Region] | None:
        """Return the regions to search in this frame, or None between passes.

        `tracked_boxes` predicts the boxes of the tracked faces at a time on the clock.
        """
        if not self.is_due(frame):
            return None
        self.skip_pass(frame)
        picture, thresholds = frame.picture, self._thresholds
        thumbnail = _halved(_halved(_padded_to_cells(picture, thresholds.cell_px)))
        earlier, self._thumbnails = self._thumbnails, [thumbnail, *self._thumbnails[:1]]
        if not frame.time.has_reached(self._next_sweep_s):
            cells, tracked = _changed_cells(thumbnail, earlier, thresholds), tracked_boxes(frame.time.tick_s)
            if not (len(tracked) or cells.any()):
                return []
            rectangles = _cover(cells, tracked, thresholds)
            if boxes.area(rectangles).sum() < thresholds.whole_picture_share * picture.width * picture.height:
                return [_region(picture, *rectangle) for rectangle in rectangles.tolist()]
        self._next_sweep_s = _next_tick_s(frame.time, self._settings.sweep_s)
        return [_region(picture, 0, 0, picture.width, picture.height)]


def _next_tick_s(time: FrameTime, period_s: float) -> float:
    """Return the next multiple of the period, so that passes do not depend on where reading began."""
    return (time.tick_s // period_s + 1) * period_s if period_s else 0


def _halved(plane: Pixels) -> Pixels:
    # OpenCV halves several times faster than it shrinks by any other factor.
    return cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _padded_to_cells(picture: Picture, cell_px: int) -> Pixels:
    bottom, right = -picture.height % cell_px, -picture.width % cell_px
    if bottom or right:
        return cv2.copyMakeBorder(picture.brightness, 0, bottom, 0, right, cv2.BORDER_REPLICATE)
    return picture.brightness


def _changed_cells(thumbnail: Pixels, earlier: list[Pixels], thresholds: MotionGateSettings) -> Pixels:
    """Mark the cells that differ from both earlier passes. Where someone merely left, only one differs."""
    change = cv2.min(cv2.absdiff(thumbnail, earlier[0]), cv2.absdiff(thumbnail, earlier[-1]))
    sample = np.sort(change[::7, ::7], axis=None, kind="stable")
    noise = min(int(sample[len(sample) // 2]), thresholds.max_noise)
    limit = max(thresholds.min_change, thresholds.noise_factor * noise)
    moved = cv2.threshold(change, limit, 255, cv2.THRESH_BINARY)[1]
    # A cell has changed if at least two of its four thumbnail pixels have.
    return cv2.threshold(_halved(moved), 100, 1, cv2.THRESH_BINARY)[1]


def _cover(cells: Pixels, tracked: Floats, thresholds: MotionGateSettings) -> Indices:
    """Return rectangles that cover the changed cells and the tracks with a margin, and do not overlap."""
    cell_px = thresholds.cell_px
    wanted = cv2.dilate(cells, None, iterations=thresholds.margin_cells)  # type: ignore[call-overload]
    sides = boxes.extent(tracked) * thresholds.track_context + 2 * cell_px
    corners = np.rint(boxes.around(boxes.centre(tracked), sides) / cell_px).astype(int).tolist()
    while True:
        for left, top, right, bottom in corners:
            wanted[max(top, 0) : max(bottom, 0), max(left, 0) : max(right, 0)] = 1
        outlines = cv2.findContours(wanted, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        merged = sorted([x, y, x + w, y + h] for x, y, w, h in map(cv2.boundingRect, outlines))
        if merged == corners:
            return np.array(merged, int).reshape(-1, 4) * cell_px
        corners = merged


def _region(picture: Picture, left: int, top: int, right: int, bottom: int) -> Region:
    right, bottom = min(right, picture.width), min(bottom, picture.height)
    cut = (left > 0, top > 0, right < picture.width, bottom < picture.height)
    return Region(picture.rgb(left, top, right, bottom), left, top, cut)
