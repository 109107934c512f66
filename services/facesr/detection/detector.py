"""Finds faces of any size in regions of a picture."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from facesr.core import boxes
from facesr.core.arrays import Pixels
from facesr.core.boxes import Detections
from facesr.detection import mosaic
from facesr.detection.nms import drop_nested, nms
from facesr.detection.settings import DETECTOR, DetectorSettings
from facesr.models import anchors
from facesr.models.runtime import Runtime


@dataclass(frozen=True)
class Region:
    """A region of interest (ROI): the part of a picture that is to be searched."""

    rgb: Pixels
    left: int = 0
    top: int = 0
    cut: tuple[bool, ...] = (False, False, False, False)
    """Whether the picture goes on past the left, top, right and bottom edge."""


Detect = Callable[[Sequence[Region], float], Detections]
"""Finds the faces in regions that reach a minimum score, wherever the detector runs."""


class Detector:
    def __init__(self, runtime: Runtime, settings: DetectorSettings = DETECTOR) -> None:
        self.runtime, self._settings = runtime, settings

    def __call__(self, regions: Sequence[Region], min_score: float) -> Detections:
        """Return the faces in regions of one picture, best first, in the picture's pixels."""
        pyramid, settings = self.runtime.facts.pyramid, self._settings
        tile_px = pyramid.tile_px if self.runtime.any_shape else mosaic.MAX_SIDE_PX
        pieces = [piece for region in regions for piece in _pieces(region, pyramid.step, tile_px, settings)]
        found = []
        for canvas, places in mosaic.pack([piece.region.rgb for piece in pieces], self.runtime.any_shape):
            predictions = self.runtime({"images": canvas[None]})[0]
            seen = anchors.decode(predictions, canvas.shape[0], canvas.shape[1], min_score)
            if len(seen):
                found.append(_in_picture(nms(seen), pieces, places, pyramid.max_face_px, settings))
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


def _in_picture(
    seen: Detections,
    pieces: list[_Piece],
    places: list[mosaic.Placement],
    max_face_px: float,
    settings: DetectorSettings,
) -> Detections:
    """Move a canvas's faces to the picture's pixels. Keep those that a piece shows whole, at a fit size."""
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
    edge_px = settings.edge_px
    touching = np.hstack([seen.xyxy[:, :2] < corner + edge_px, seen.xyxy[:, 2:] > ends[owners] - edge_px])
    kept = ~(touching & cut).any(axis=1) & (size_px <= max_face_px)
    kept &= (shrink == 1) | (size_px >= settings.min_downscaled_face_px)
    return seen.moved(shrink[:, None, None], (origin - corner * shrink[:, None])[:, None])[kept]


def _pieces(region: Region, step: int, tile_px: int, settings: DetectorSettings) -> Iterator[_Piece]:
    rgb, shrink = region.rgb, 1
    while True:
        height, width = rgb.shape[:2]
        rows, columns = (_tile_spans(side, tile_px, settings.tile_overlap_px) for side in (height, width))
        for (top, bottom), (left, right) in product(rows, columns):
            inner = (left > 0, top > 0, right < width, bottom < height)
            cut = tuple(a or b for a, b in zip(region.cut, inner, strict=True))
            origin = region.left + left * shrink, region.top + top * shrink
            yield _Piece(Region(rgb[top:bottom, left:right], cut=cut), shrink, origin)
        if min(height, width) < settings.min_pyramid_side_px:
            return
        rgb = cv2.resize(rgb, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
        shrink *= step


def _tile_spans(length_px: int, tile_px: int, overlap_px: int) -> list[tuple[int, int]]:
    """Return equal, overlapping spans that cover the length and each fit a canvas."""
    room_px = tile_px - overlap_px
    count = max(1, -(-(length_px - overlap_px) // room_px))
    if count == 1:
        return [(0, length_px)]
    step = -(-(length_px - overlap_px) // count)
    return [(i * step, min((i + 1) * step + overlap_px, length_px)) for i in range(count)]
