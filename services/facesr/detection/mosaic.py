"""Packs pictures of any size onto a few canvases, so the detector runs once on familiar shapes.

A runtime spends milliseconds on each call and more on each new shape, which is longer than it
takes to search a small region.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from facesr.core.arrays import Pixels
from facesr.models.shapes import LARGE_CANVASES, SHARED_CANVASES, smallest_holding

MAX_SIDE_PX = LARGE_CANVASES[-1][0]
_CELL_PX = 8
"""Pieces are placed on a grid of this pitch."""
_OWN_CANVAS_STEP_PX = 64
"""A canvas for one piece has sides that are multiples of this, so that shapes recur."""


@dataclass(frozen=True)
class Placement:
    piece: int
    left: int
    top: int


def pack(pieces: Sequence[Pixels], any_shape: bool = True) -> Iterator[tuple[Pixels, list[Placement]]]:
    """Yield canvases, each with the places of its pieces. No piece may exceed `MAX_SIDE_PX`.

    A piece that fits no shared canvas gets its own. With `any_shape`, that canvas is about the piece's size.
    """
    waiting = {}
    for number, piece in sorted(enumerate(pieces), key=lambda item: -item[1].shape[0]):
        height, width = piece.shape[:2]
        if height <= SHARED_CANVASES[-1][0] and width <= SHARED_CANVASES[-1][1]:
            waiting[number] = (-(-height // _CELL_PX), -(-width // _CELL_PX))
        elif not any_shape:
            yield _paint(pieces, [Placement(number, 0, 0)], smallest_holding(LARGE_CANVASES, height, width))
        else:
            shape = (height + -height % _OWN_CANVAS_STEP_PX, width + -width % _OWN_CANVAS_STEP_PX)
            yield _paint(pieces, [Placement(number, 0, 0)], shape)
    while waiting:
        needed = sum(rows * columns for rows, columns in waiting.values()) * _CELL_PX**2
        for shape in [s for s in SHARED_CANVASES if s[0] * s[1] >= needed] or SHARED_CANVASES[-1:]:
            places = _place(waiting, shape)
            if len(places) == len(waiting):
                break
        yield _paint(pieces, places, shape)
        for place in places:
            del waiting[place.piece]


def _place(cells_by_piece: dict[int, tuple[int, int]], shape: tuple[int, int]) -> list[Placement]:
    """Place the pieces that fit, each as high as it can go (skyline packing)."""
    filled = [0] * (shape[1] // _CELL_PX)
    places = []
    for number, (rows, columns) in cells_by_piece.items():
        starts = (i for i in range(len(filled) - columns + 1) if i == 0 or filled[i] < filled[i - 1])
        top, left = min(((max(filled[i : i + columns]), i) for i in starts), default=(shape[0], 0))
        if (top + rows) * _CELL_PX <= shape[0]:
            filled[left : left + columns] = [top + rows] * columns
            places.append(Placement(number, left * _CELL_PX, top * _CELL_PX))
    return places


def _paint(
    pieces: Sequence[Pixels], places: list[Placement], shape: tuple[int, int]
) -> tuple[Pixels, list[Placement]]:
    canvas = np.zeros((*shape, 3), np.uint8)
    for place in places:
        height, width = pieces[place.piece].shape[:2]
        canvas[place.top : place.top + height, place.left : place.left + width] = pieces[place.piece]
    return canvas, places
