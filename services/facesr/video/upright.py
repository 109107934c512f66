"""Turns PyAV's frames into upright pictures with square pixels, copying only when it must."""

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange

from facesr.core.arrays import Pixels
from facesr.core.frames import Picture, yuv_to_rgb

_DIRECT = {f"yuv{j}{layout}p" for j in ("", "j") for layout in (420, 422, 440, 444)}
_LUMA_SHARES = {1: (0.2126, 0.0722), 7: (0.212, 0.087), 9: (0.2627, 0.0593)}
"""By FFmpeg's AVColorSpace: BT.709, SMPTE 240M and BT.2020."""
_BT601 = (0.299, 0.114)
"""Also for untagged video, as in FFmpeg."""
_TURNS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}


def as_stored(frame: av.VideoFrame) -> Picture:
    layout = frame.format
    if layout.is_rgb or layout.has_palette or len(layout.components) < 3:
        return Picture.from_rgb(frame.to_ndarray(format="rgb24", threads=1))
    full_range = frame.color_range == ColorRange.JPEG or layout.name.startswith("yuvj")
    to_rgb = yuv_to_rgb(*_LUMA_SHARES.get(frame.colorspace, _BT601), full_range)
    if layout.name not in _DIRECT:
        target = "yuv420p" if layout.chroma_height(2) == 1 else "yuv444p"
        levels = ColorRange.JPEG if full_range else ColorRange.MPEG
        frame = frame.reformat(format=target, src_color_range=levels, dst_color_range=levels, threads=1)
    planes = (
        np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width] for plane in frame.planes
    )
    return Picture(tuple(planes), to_rgb)


def field_of(picture: Picture, parity: int) -> Picture:
    """The picture from its even (0) or odd (1) lines alone, with the others interpolated."""

    def rebuilt(plane: Pixels) -> Pixels:
        between = cv2.filter2D(plane, -1, np.array([[0.5], [0], [0.5]]))
        between[parity::2] = plane[parity::2]
        return between

    return Picture(tuple(map(rebuilt, picture.planes)), picture.to_rgb)


def orientation(frame: av.VideoFrame) -> tuple[bool, int]:
    """What the frame's display matrix asks for: a top-to-bottom flip, then degrees anticlockwise."""
    stored = frame.side_data.get("DISPLAYMATRIX")
    if stored is None:
        return False, 0
    matrix = np.frombuffer(bytes(stored), np.int32).reshape(3, 3)
    return bool(np.linalg.det(matrix[:2, :2]) < 0), round(frame.rotation / 90) * 90 % 360


def upright(picture: Picture, pixel_aspect: float, flipped: bool, rotation: int) -> Picture:
    """Stretch the coarser axis, so that no pixel is lost, then flip and rotate."""
    planes = picture.planes
    if pixel_aspect != 1:
        width = round(picture.width * max(pixel_aspect, 1))
        height = round(picture.height / min(pixel_aspect, 1))
        full = planes[0].shape
        planes = tuple(
            cv2.resize(
                plane,
                (_share(width, plane.shape[1] < full[1]), _share(height, plane.shape[0] < full[0])),
                interpolation=cv2.INTER_CUBIC,
            )
            for plane in planes
        )
    if flipped:
        planes = tuple(cv2.flip(plane, 0) for plane in planes)
    if rotation:
        planes = tuple(cv2.rotate(plane, _TURNS[rotation]) for plane in planes)
    return Picture(planes, picture.to_rgb)


def _share(length_px: int, halved: bool) -> int:
    return (length_px + 1) // 2 if halved else length_px
