"""Finds faces of any size in regions of a picture."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import cv2
import numpy as np

from facesr.core import boxes
from facesr.core.arrays import Pixels
from facesr.core.boxes import Detections
from facesr.detection import mosaic
from facesr.detection.nms import drop_nested, nms
from facesr.models import anchors
from facesr.models.runtime import Runtime
from facesr.models.shapes import SHARED_CANVASES

_SMALLEST_COPY_PX = 80
_SMALLEST_SHRUNKEN_PX = 16
_TILE_OVERLAP_PX = 160
_EDGE_PX = 2


@dataclass(frozen=True)
class Region:
    """Part of a picture."""

    rgb: Pixels
    left: int = 0
    top: int = 0
    cut: tuple[bool, ...] = (False, False, False, False)
    """Whether the picture goes on past the left, top, right and bottom edge."""


@dataclass(frozen=True)
class _Pyramid:
    """How a region is searched again in shrunken copies."""

    step: int
    largest_px: float
    """Larger faces are taken from a smaller copy, where the network finds as many with fewer false ones."""
    tile_px: int
    """A larger region is cut up, where any shape will do. It bounds the memory that each core takes."""


_PYRAMIDS = {4: _Pyramid(4, 135, 1344), len(anchors.LEVELS): _Pyramid(2, 700, mosaic.MAX_SIDE_PX)}
"""By the network's levels of anchors: the small one's is quick, and B4's thorough."""

Detect = Callable[[Sequence[Region], float], Detections]
"""From regions and the least score, wherever the detector runs."""


class Detector:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime

    @cached_property
    def _pyramid(self) -> _Pyramid:
        shape = SHARED_CANVASES[0]
        count = self.runtime({"images": np.zeros((1, *shape, 3), np.uint8)}).shape[1]
        return next(it for levels, it in _PYRAMIDS.items() if anchors.anchor_count(*shape, levels) >= count)

    def __call__(self, regions: Sequence[Region], min_score: float) -> Detections:
        """The faces in regions of one picture, best first, in the picture's pixels."""
        tile_px = self._pyramid.tile_px if self.runtime.any_shape else mosaic.MAX_SIDE_PX
        pieces = [piece for region in regions for piece in _pieces(region, self._pyramid.step, tile_px)]
        found = []
        for canvas, places in mosaic.pack([piece.region.rgb for piece in pieces], self.runtime.any_shape):
            predictions = self.runtime({"images": canvas[None]})[0]
            seen = anchors.decode(predictions, canvas.shape[0], canvas.shape[1], min_score)
            if len(seen):
                found.append(_owned(nms(seen), pieces, places, self._pyramid.largest_px))
        if not found:
            return Detections.empty()
        return drop_nested(nms(Detections.join(found)))

    def in_picture(self, rgb: Pixels, min_score: float) -> Detections:
        return self([Region(rgb)], min_score)


@dataclass(frozen=True)
class _Piece:
    """A tile of one level of a region's pyramid."""

    region: Region
    shrink: int
    origin: tuple[int, int]
    """Where its top left corner lies in the picture."""


def _owned(
    seen: Detections, pieces: list[_Piece], places: list[mosaic.Placement], largest_px: float
) -> Detections:
    """In the picture's pixels, those of a canvas's faces that a piece shows whole and at a fit size."""
    painted = [pieces[at.piece] for at in places]
    corners = np.array([(at.left, at.top) for at in places])
    ends = corners + [piece.region.rgb.shape[1::-1] for piece in painted]
    middles = boxes.centre(seen.xyxy)[:, None]
    rows, owners = ((middles >= corners) & (middles < ends)).all(axis=2).nonzero()
    seen, corner, size_px = seen[rows], corners[owners], boxes.size(seen.xyxy[rows])
    cut, shrink, origin = (
        np.array(values)[owners]
        for values in zip(*((it.region.cut, it.shrink, it.origin) for it in painted), strict=True)
    )
    touching = np.hstack([seen.xyxy[:, :2] < corner + _EDGE_PX, seen.xyxy[:, 2:] > ends[owners] - _EDGE_PX])
    kept = ~(touching & cut).any(axis=1) & (size_px <= largest_px)
    kept &= (shrink == 1) | (size_px >= _SMALLEST_SHRUNKEN_PX)
    return seen.moved(shrink[:, None, None], (origin - corner * shrink[:, None])[:, None])[kept]


def _pieces(region: Region, step: int, tile_px: int) -> Iterator[_Piece]:
    rgb, shrink = region.rgb, 1
    while True:
        height, width = rgb.shape[:2]
        for (top, bottom), (left, right) in product(_spans(height, tile_px), _spans(width, tile_px)):
            inner = (left > 0, top > 0, right < width, bottom < height)
            cut = tuple(a or b for a, b in zip(region.cut, inner, strict=True))
            origin = region.left + left * shrink, region.top + top * shrink
            yield _Piece(Region(rgb[top:bottom, left:right], cut=cut), shrink, origin)
        if min(height, width) < _SMALLEST_COPY_PX:
            return
        rgb = cv2.resize(rgb, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
        shrink *= step


def _spans(length_px: int, tile_px: int) -> list[tuple[int, int]]:
    """Equal, overlapping spans that cover the length and each fit a canvas."""
    room_px = tile_px - _TILE_OVERLAP_PX
    count = max(1, -(-(length_px - _TILE_OVERLAP_PX) // room_px))
    if count == 1:
        return [(0, length_px)]
    step = -(-(length_px - _TILE_OVERLAP_PX) // count)
    return [(i * step, min((i + 1) * step + _TILE_OVERLAP_PX, length_px)) for i in range(count)]
