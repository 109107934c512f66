"""Draws cut-out people moving through a room."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib.resources import files

import cv2
import numpy as np
from PIL import Image

from facesr.core import boxes
from facesr.core.arrays import Floats, Pixels, to_pixels

_FACE_BOXES = {"eileen-collins": (131, 40, 214, 152), "grace-hopper": (78, 48, 164, 160)}
_OVERSAMPLING = 2


@dataclass(frozen=True)
class Cutout:
    """A portrait with a transparent background, and the box of its face."""

    rgba: Pixels
    face: Floats


def portraits() -> list[Cutout]:
    cutouts = []
    for name, face in _FACE_BOXES.items():
        with files("facesr.demo").joinpath(f"{name}.webp").open("rb") as file:
            cutouts.append(Cutout(np.asarray(Image.open(file)), np.array(face, float)))
    return cutouts


@dataclass(frozen=True)
class Walker:
    """A person who walks in a straight line.

    `start` and `end` each hold a time in seconds, and the face's centre x, centre y and size in pixels.
    """

    cutout: Cutout
    start: tuple[float, float, float, float]
    end: tuple[float, float, float, float]

    def box(self, time_s: float) -> Floats | None:
        """Return the face's box at this time, or None before and after the walk."""
        if not self.start[0] <= time_s <= self.end[0]:
            return None
        start, end = np.array(self.start), np.array(self.end)
        _, x, y, size_px = start + (end - start) * (time_s - start[0]) / (end[0] - start[0])
        bob_px = 0.004 * np.hypot(*(end - start)[1:3]) * np.sin(10 * time_s + start[1])
        face = self.cutout.face
        return boxes.around(np.array([x, y + bob_px]), boxes.extent(face) * size_px / boxes.size(face))


def room(width: int, height: int) -> Pixels:
    """Draw a wall with doors above a tiled floor."""
    picture = np.full((height, width, 3), (172, 176, 168), np.uint8)
    floor = height * 2 // 3
    picture[floor:] = (112, 100, 88)
    for step in range(-8, 9):
        far, near = width // 2 + step * width // 12, width // 2 + step * width // 6
        cv2.line(picture, (far, floor), (near, height), (92, 82, 72), 1, cv2.LINE_AA)
    for left in range(width // 10, width, width * 3 // 10):
        cv2.rectangle(picture, (left, height // 8), (left + width // 6, floor), (96, 116, 132), cv2.FILLED)
    return picture


def draw(background: Pixels, walkers: Iterable[Walker], time_s: float) -> Pixels:
    """Draw the scene at one time. Later walkers pass in front of earlier ones."""
    picture = background.copy()
    for walker in walkers:
        if (box := walker.box(time_s)) is not None:
            _paste(picture, walker.cutout, box)
    return picture


def _paste(picture: Pixels, cutout: Cutout, box: Floats) -> None:
    scale = float(boxes.size(box) / boxes.size(cutout.face))
    corner = box[:2] - cutout.face[:2] * scale
    far_corner = corner + np.array(cutout.rgba.shape[1::-1]) * scale
    left, top = np.maximum(corner, 0).astype(int)
    right, bottom = np.minimum(far_corner + 1, picture.shape[1::-1]).astype(int)
    if right <= left or bottom <= top:
        return
    # The cutout is placed on a finer grid and then averaged, as by a sensor, so that motion is sub-pixel.
    zoom = scale * _OVERSAMPLING
    shrink = min(zoom, 1.0)
    source = cv2.resize(cutout.rgba, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    shift = (corner - [left, top]) * _OVERSAMPLING + (zoom / shrink - 1) / 2
    sides = ((right - left) * _OVERSAMPLING, (bottom - top) * _OVERSAMPLING)
    fine = cv2.warpAffine(
        source, np.column_stack([np.eye(2) * zoom / shrink, shift]), sides, flags=cv2.INTER_CUBIC
    )
    rgba = cv2.resize(fine, (right - left, bottom - top), interpolation=cv2.INTER_AREA).astype(np.float32)
    behind = picture[top:bottom, left:right]
    behind[:] = to_pixels(behind + (rgba[..., :3] - behind) * rgba[..., 3:] / 255)
