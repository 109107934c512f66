"""Makes small videos whose right answer is known."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from facesr.core import boxes
from facesr.demo.scene import Walker, draw, portraits, room

STORED = Path(__file__).parent / "stored"
"""What each release wrote."""
WIDTH, HEIGHT = 320, 192
EILEEN, GRACE = portraits()
WALKER = Walker(EILEEN, (0, 80, 70, 30), (1.0, 150, 80, 36))


def film(walkers=(WALKER,), seconds=1.0, fps=25, size=(WIDTH, HEIGHT)):
    background = room(*size)
    return [draw(background, walkers, index / fps) for index in range(round(seconds * fps))]


def posing(person, seconds=0.04, face_px=100):
    """Frames of someone near the camera, who drifts to the right."""
    return film([Walker(person, (0, 150, 130, face_px), (2, 190, 130, face_px))], seconds, size=(320, 288))


def write_video(path, frames, fps=25, codec="h264", container=None, times=None, prepare=None, **options):
    """`prepare` may set up the stream; `times` are seconds; `options` go to the encoder."""
    pix_fmt = options.pop("pix_fmt", "yuv420p")
    if codec in ("h264", "hevc"):
        options = {"crf": "20", "preset": "veryfast", **options}
    if codec == "hevc":
        options = {"x265-params": "log-level=none", **options}
    with path.open("wb") as file, av.open(file, "w", format=container) as output:
        stream = output.add_stream(codec, fps, options)
        stream.cctx.height, stream.cctx.width = frames[0].shape[:2]
        stream.cctx.pix_fmt = pix_fmt
        if codec not in ("h264", "hevc"):
            stream.cctx.bit_rate = 3_000_000
        if times:
            stream.cctx.time_base = Fraction(1, 1000)
        if prepare:
            prepare(stream)
        for index, rgb in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), format="rgb24")
            context = stream.cctx
            frame = frame.reformat(
                format=pix_fmt,
                dst_colorspace="itu709" if context.colorspace == 1 else "itu601",
                dst_color_range=context.color_range or None,
            )
            frame.pts = round(times[index] * 1000) if times else index
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return path


def shows(face, walker, fps=25):
    """Whether every frame of the still has its box on this walker."""
    truths = [walker.box(frame.index / fps) for frame in face.frames]
    return all(
        truth is not None and boxes.iou(np.array([frame.box]), truth[None])[0, 0] > 0.5
        for frame, truth in zip(face.frames, truths, strict=True)
    )
