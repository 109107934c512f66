"""Aligns sharp references of a face to a compressed frame of it. Training uses this code too."""

from collections.abc import Sequence

import cv2
import numpy as np

from facesr.core import boxes
from facesr.core.arrays import Floats, Indices, Pixels
from facesr.core.frames import Picture
from facesr.enhancement.settings import ENHANCEMENT, EnhancementSettings
from facesr.models.shapes import ENHANCER_CELL_PX

_GRID_PX = 2 * ENHANCER_CELL_PX


def face_roi(face: Floats, settings: EnhancementSettings = ENHANCEMENT) -> Indices:
    """Return the rectangle to enhance around a face's box, snapped to the grid of the codec's blocks."""
    sides = np.rint(boxes.extent(face) * settings.roi_context / _GRID_PX)
    corner = np.rint(boxes.centre(face) / _GRID_PX - sides / 2)
    return np.hstack([corner, corner + sides]).astype(int) * _GRID_PX


def crop_reference(
    picture: Picture, face: Floats, size_px: float, settings: EnhancementSettings = ENHANCEMENT
) -> Pixels:
    """Return a square crop with the face in its middle, scaled so that the face's size is `size_px`."""
    zoom = size_px / float(boxes.size(face))
    side_px = round(size_px * settings.reference_context / _GRID_PX) * _GRID_PX
    source_px = round(side_px / zoom)
    left, top = np.rint(boxes.centre(face) - source_px / 2).astype(int).tolist()
    rgb = picture.rgb(left, top, left + source_px, top + source_px)
    interpolation = cv2.INTER_AREA if zoom < 0.7 else cv2.INTER_CUBIC
    return cv2.resize(rgb, (side_px, side_px), interpolation=interpolation)


def flow_maps(
    frame: Pixels,
    face: Floats,
    references: Sequence[Pixels] | Pixels,
    settings: EnhancementSettings = ENHANCEMENT,
) -> Floats:
    """Return where each cell of the frame lies in each reference, by DIS optical flow.

    The result has the shape (references, rows, columns, 2), and holds x and y in the reference's pixels.
    """
    downscale = 2 if boxes.size(face) > settings.max_flow_face_px else 1
    frame_grey = _grey(frame, downscale)
    size = frame_grey.shape[::-1]
    cells = (frame.shape[1] // ENHANCER_CELL_PX, frame.shape[0] // ENHANCER_CELL_PX)
    grid = (np.dstack(list(np.indices(cells[::-1], np.float32))[::-1]) + 0.5) * ENHANCER_CELL_PX - 0.5
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    estimator.setFinestScale(0)
    estimator.setPatchStride(5)
    estimator.setGradientDescentIterations(5)
    estimator.setVariationalRefinementIterations(0)
    maps = []
    for reference in references:
        shift = np.rint((len(reference) / 2 - boxes.centre(face)) / downscale)
        centre = shift + (np.array(size) - 1) / 2
        reference_grey = cv2.getRectSubPix(_grey(reference, downscale), size, centre.tolist())
        flow = estimator.calc(frame_grey, reference_grey, None)  # type: ignore[call-overload]
        maps.append(grid + (cv2.resize(flow, cells, interpolation=cv2.INTER_AREA) + shift) * downscale)
    return np.stack(maps).astype(np.float32)


def warp_references(references: Sequence[Pixels] | Pixels, maps: Floats) -> dict[str, Floats]:
    """Return the two inputs of the enhancer that follow from `flow_maps`.

    `warped` holds the references on the frame's grid, and `places` holds the maps, scaled from -1 to 1.
    """
    warped = [
        cv2.remap(
            reference,
            cv2.resize(cell_map, None, fx=ENHANCER_CELL_PX, fy=ENHANCER_CELL_PX),
            np.empty(0),
            cv2.INTER_CUBIC,
            borderMode=cv2.BORDER_REPLICATE,
        )
        for reference, cell_map in zip(references, maps, strict=True)
    ]
    return {"warped": np.stack(warped), "places": (2 * maps + 1) / len(references[0]) - 1}


def _grey(rgb: Pixels, downscale: int) -> Pixels:
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    return cv2.resize(grey, None, fx=1 / downscale, fy=1 / downscale, interpolation=cv2.INTER_AREA)
