"""Lays sharp references of a face over a compressed frame of it. Training uses this code too."""

from collections.abc import Sequence

import cv2
import numpy as np

from facesr.core import boxes
from facesr.core.arrays import Floats, Indices, Pixels
from facesr.core.frames import Picture
from facesr.models.shapes import ENHANCER_CELL_PX

MAX_REFERENCES = 2
"""At a time. A third adds 0.02 dB, and a fifth to the time."""
MIN_FACE_PX = 48
_CONTEXT = 1.1
_REFERENCE_CONTEXT = 1.6
_MULTIPLE_PX = 2 * ENHANCER_CELL_PX
_FLOW_PX = 112
"""A face of more than about this size is halved for the flow."""


def window(face: Floats) -> Indices:
    """The rectangle that is mended. It keeps to the grid of the codec's blocks."""
    sides = np.rint(boxes.extent(face) * _CONTEXT / _MULTIPLE_PX)
    corner = np.rint(boxes.centre(face) / _MULTIPLE_PX - sides / 2)
    return np.hstack([corner, corner + sides]).astype(int) * _MULTIPLE_PX


def reference_at(picture: Picture, face: Floats, size_px: float) -> Pixels:
    """A square with the face in its middle, scaled to `size_px`."""
    zoom = size_px / float(boxes.size(face))
    side_px = round(size_px * _REFERENCE_CONTEXT / _MULTIPLE_PX) * _MULTIPLE_PX
    reach_px = round(side_px / zoom)
    left, top = np.rint(boxes.centre(face) - reach_px / 2).astype(int).tolist()
    rgb = picture.rgb(left, top, left + reach_px, top + reach_px)
    return cv2.resize(
        rgb, (side_px, side_px), interpolation=cv2.INTER_AREA if zoom < 0.7 else cv2.INTER_CUBIC
    )


def locate(frame: Pixels, face: Floats, references: Sequence[Pixels] | Pixels) -> Floats:
    """(references, rows, columns, 2): where each of the frame's cells lies in each reference."""
    shrink = 2 if boxes.size(face) > _FLOW_PX else 1
    ours = _grey(frame, shrink)
    cells = (frame.shape[1] // ENHANCER_CELL_PX, frame.shape[0] // ENHANCER_CELL_PX)
    grid = (np.dstack(list(np.indices(cells[::-1], np.float32))[::-1]) + 0.5) * ENHANCER_CELL_PX - 0.5
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    flow.setFinestScale(0)
    flow.setPatchStride(5)
    flow.setGradientDescentIterations(5)
    flow.setVariationalRefinementIterations(0)
    maps = []
    for reference in references:
        shift = np.rint((len(reference) / 2 - boxes.centre(face)) / shrink)
        middle = shift + (np.array(ours.shape[::-1]) - 1) / 2
        theirs = cv2.getRectSubPix(_grey(reference, shrink), ours.shape[::-1], middle.tolist())
        found = flow.calc(ours, theirs, None)  # type: ignore[call-overload]
        maps.append(grid + (cv2.resize(found, cells, interpolation=cv2.INTER_AREA) + shift) * shrink)
    return np.stack(maps).astype(np.float32)


def helpers(references: Sequence[Pixels] | Pixels, maps: Floats) -> dict[str, Floats]:
    """The enhancer's inputs that follow from `locate`."""
    warped = [
        cv2.remap(
            reference,
            cv2.resize(where, None, fx=ENHANCER_CELL_PX, fy=ENHANCER_CELL_PX),
            np.empty(0),
            cv2.INTER_CUBIC,
            borderMode=cv2.BORDER_REPLICATE,
        )
        for reference, where in zip(references, maps, strict=True)
    ]
    return {"warped": np.stack(warped), "places": (2 * maps + 1) / len(references[0]) - 1}


def _grey(rgb: Pixels, shrink: int) -> Pixels:
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    return cv2.resize(grey, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
