"""Packs pictures of any size onto a few canvases, so the detector runs once on familiar shapes.

A runtime spends milliseconds on each call and more on each new shape, which is longer than it
takes to search a small region.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from facesr.arrays import Pixels

MAX_SIDE_PX = 2048
_SHARED_WIDTHS_PX = (128, 256, 512)


@dataclass(frozen=True)
class Placement:
    piece: int
    left: int
    top: int


def canvas_side(needed_px: int) -> int:
    """The next of a short ladder of sides, all divisible by 32."""
    step = 32 if needed_px <= 256 else 64 if needed_px <= 768 else 128
    return -(-needed_px // step) * step


def pack(pieces: Sequence[Pixels]) -> Iterator[tuple[Pixels, list[Placement]]]:
    """Canvases, each with the places of its pieces. No piece may exceed `MAX_SIDE_PX`."""
    narrow = []
    for number, piece in enumerate(pieces):
        if piece.shape[1] > _SHARED_WIDTHS_PX[-1]:
            yield _paint(pieces, [Placement(number, 0, 0)], canvas_side(piece.shape[1]))
        else:
            narrow.append(number)
    if not narrow:
        return
    narrow.sort(key=lambda number: -pieces[number].shape[0])
    widest = max(pieces[number].shape[1] for number in narrow)
    layouts = {width: _shelves(pieces, narrow, width) for width in _SHARED_WIDTHS_PX if width >= widest}
    width = min(layouts, key=lambda w: w * sum(_height(pieces, sheet) for sheet in layouts[w]))
    for sheet in layouts[width]:
        yield _paint(pieces, sheet, width)


def _shelves(pieces: Sequence[Pixels], tallest_first: list[int], width_px: int) -> list[list[Placement]]:
    """Each piece goes on the first shelf that has room for it."""
    sheets: list[list[Placement]] = [[]]
    shelves: list[list[int]] = []
    bottom = 0
    for number in tallest_first:
        height, width = pieces[number].shape[:2]
        shelf = next((shelf for shelf in shelves if shelf[0] + width <= width_px), None)
        if shelf is None:
            if bottom + height > MAX_SIDE_PX:
                sheets.append([])
                shelves, bottom = [], 0
            shelves.append(shelf := [0, bottom])
            bottom += height
        sheets[-1].append(Placement(number, *shelf))
        shelf[0] += width
    return sheets


def _height(pieces: Sequence[Pixels], sheet: list[Placement]) -> int:
    return canvas_side(max(place.top + pieces[place.piece].shape[0] for place in sheet))


def _paint(pieces: Sequence[Pixels], sheet: list[Placement], width_px: int) -> tuple[Pixels, list[Placement]]:
    canvas = np.zeros((_height(pieces, sheet), width_px, 3), np.uint8)
    for place in sheet:
        height, width = pieces[place.piece].shape[:2]
        canvas[place.top : place.top + height, place.left : place.left + width] = pieces[place.piece]
    return canvas, sheet
