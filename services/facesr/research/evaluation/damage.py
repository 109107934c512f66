"""Simulates the degradations of a cheap camera and its encoder, for training and for evaluation."""

from fractions import Fraction
from typing import Literal

import av
import cv2
import numpy as np
from numpy.random import Generator

from facesr.core.arrays import Pixels, to_pixels

Codec = Literal["h264", "hevc", "mpeg4"]
_X265_ON_ONE_THREAD = "log-level=none:pools=none:frame-threads=1"
_X265_MIN_SIDE_PX = 64
"""On frames with a shorter side, x265 writes past its buffers."""


def blur(picture: Pixels, sigma_px: float) -> Pixels:
    return cv2.GaussianBlur(picture, (0, 0), sigma_px) if sigma_px > 0.1 else picture


def smear(picture: Pixels, length_px: float, angle: float) -> Pixels:
    """Add motion blur along a line at `angle` radians. The kernel is centred, so nothing shifts."""
    reach = int(length_px / 2) + 1
    steps = np.linspace(-0.5, 0.5, 4 * reach + 1)[:, None, None] * length_px
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    across, down = abs(x - steps * np.cos(angle)), abs(y - steps * np.sin(angle))
    kernel = (np.maximum(1 - across, 0) * np.maximum(1 - down, 0)).sum(axis=0)
    return cv2.filter2D(picture, -1, kernel / kernel.sum())


def noise(pictures: Pixels, sigma: float, rng: Generator) -> Pixels:
    """Add Gaussian sensor noise. Half of the time, it is the same in all three channels."""
    shape = pictures.shape if rng.random() < 0.5 else (*pictures.shape[:-1], 1)
    return to_pixels(pictures + sigma * rng.standard_normal(shape, np.float32))


def jpeg(picture: Pixels, quality: int) -> Pixels:
    _, data = cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR_RGB))


def grey(picture: Pixels) -> Pixels:
    return cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


def infra_red(picture: Pixels) -> Pixels:
    """Imitate night mode, in which skin is pale and smooth, with a brightened red channel."""
    lifted = to_pixels(255 * (picture[..., 0] / np.float32(255)) ** 0.75)
    return cv2.cvtColor(lifted, cv2.COLOR_GRAY2RGB)


def tone_curve(rng: Generator, strength: float) -> Pixels:
    """Return a random change of exposure, contrast and white balance, as a table for `cv2.LUT`."""
    gamma, gain = np.exp(rng.normal(0, 0.3 * strength, 2))
    balance = np.exp(rng.normal(0, 0.08 * strength, 3))
    haze = rng.uniform(0, 0.15 * strength) * (rng.random() < 0.4)
    level = np.linspace(0, 1, 256)[:, None, None]
    return to_pixels(255 * (haze + (1 - haze) * min(gain, 1.25) * balance * level**gamma))


def quiet_options(encoder: str) -> dict[str, str]:
    """Return the options that silence an encoder. Only x265 prints past FFmpeg's log."""
    return {"x265-params": "log-level=none"} if encoder == "libx265" else {}


def transcode(frames: Pixels, codec: Codec, options: dict[str, str]) -> Pixels:
    """Encode frames of the shape (n, height, width, 3) as inter-coded video, and decode them again."""
    height, width = frames.shape[1:3]
    if codec == "hevc" and min(height, width) < _X265_MIN_SIDE_PX:
        padding = [(0, max(_X265_MIN_SIDE_PX - side, 0)) for side in (height, width)]
        padded = np.pad(frames, [(0, 0), *padding, (0, 0)], "edge")
        return transcode(padded, codec, options)[:, :height, :width]
    encoder = av.CodecContext.create(codec, "w")
    encoder.height, encoder.width = height, width
    encoder.pix_fmt, encoder.time_base, encoder.thread_count = "yuv420p", Fraction(1, 25), 1
    encoder.options = {**options}
    if codec == "hevc":
        encoder.options["x265-params"] = _X265_ON_ONE_THREAD
    packets = []
    for index, rgb in enumerate(frames):
        frame = av.VideoFrame.from_ndarray(rgb, format="rgb24").reformat(format="yuv420p", threads=1)
        frame.pts = index
        packets += encoder.encode(frame)
    packets += encoder.encode(None)
    decoder = av.CodecContext.create(codec, "r")
    decoder.thread_count = 1
    decoded = [frame for packet in [*packets, None] for frame in decoder.decode(packet)]
    # swscale's way back to RGB darkens by one level, which a network would learn to undo.
    return np.stack([cv2.cvtColor(frame.to_ndarray(), cv2.COLOR_YUV2RGB_I420) for frame in decoded])
