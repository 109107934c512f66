"""Writes changed frames of a video as a new one, with the first one's sound and timing."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from uuid import uuid4

import av
import numpy as np
from av.container import InputContainer, OutputContainer
from av.video.reformatter import ColorRange, Colorspace

from facesr.core.errors import OutputError
from facesr.core.frames import Frame, FrameTime, Picture
from facesr.files import check_new, writing_to
from facesr.video.container import ENHANCED, open_video, video_stream

_FORMATS = {".mp4": "mp4", ".mov": "mov", ".mkv": "matroska"}
_TICK_S = Fraction(1, 90_000)
_QUALITY = {"crf": "16", "preset": "veryfast"}
_LAYOUTS = {
    (True, True): "yuv420p",
    (False, True): "yuv422p",
    (True, False): "yuv440p",
    (False, False): "yuv444p",
}
"""By whether the colour planes have half the rows, and half the columns."""


@contextmanager
def recording(source: Path, out: Path) -> Iterator[VideoWriter]:
    """`out` appears only once it is whole."""
    if out.suffix.lower() not in _FORMATS:
        raise OutputError(f"{out}: name a file that ends in {', '.join(_FORMATS)}")
    check_new(out)
    partial = out.with_name(f".{uuid4().hex}.partial")
    try:
        with open_video(source) as original, writing_to(out.parent):
            out.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("wb") as file, av.open(file, "w", _FORMATS[out.suffix.lower()]) as container:
                recorder = VideoWriter(original, container, str(source))
                yield recorder
                recorder.finish()
            partial.replace(out)
    finally:
        partial.unlink(missing_ok=True)


class VideoWriter:
    def __init__(self, original: InputContainer, container: OutputContainer, label: str) -> None:
        source = video_stream(original, label)
        self._container = container
        container.metadata["comment"] = ENHANCED
        self._video = container.add_stream("libx264", source.guessed_rate or 25, _QUALITY, time_base=_TICK_S)
        self._colours = source.cctx
        try:
            self._sound = {it.index: container.add_stream_from_template(it) for it in original.streams.audio}
        except ValueError as error:
            raise OutputError(f"the sound of {label} does not fit this kind of file; name a .mkv") from error
        self._packets = original.demux(*original.streams.audio) if self._sound else iter(())
        self._sound_s = -np.inf
        self._last: tuple[FrameTime, float] | None = None

    def write(self, frame: Frame, start_s: float) -> None:
        """`start_s` is the first frame's own timestamp."""
        moment, picture, video = frame.time, frame.picture, self._video
        if self._last:
            before, time_s = self._last
            # Where the recorder's clock jumped back, the frames keep their usual pace.
            time_s += (
                moment.time_s - before.time_s
                if moment.time_s > before.time_s
                else moment.clock_s - before.clock_s
            )
        else:
            time_s = start_s
            self._describe(picture)
        self._last = moment, time_s
        encoded = _as_frame(picture).reformat(
            video.cctx.width, video.cctx.height, video.cctx.pix_fmt, threads=1
        )
        encoded.pts, encoded.time_base = round(time_s / _TICK_S), _TICK_S
        self._container.mux(video.encode(encoded))
        self._copy_sound(time_s)

    def finish(self) -> None:
        self._container.mux(self._video.encode(None))
        self._copy_sound(np.inf)

    def _describe(self, picture: Picture) -> None:
        video, context = self._video, self._video.cctx
        video.cctx.width, video.cctx.height = picture.width, picture.height
        video.cctx.pix_fmt = "yuv444p" if picture.width % 2 or picture.height % 2 else "yuv420p"
        if picture.is_rgb:
            context.colorspace, context.color_range = Colorspace.ITU601, ColorRange.MPEG
        else:
            for name in ("colorspace", "color_range", "color_primaries", "color_trc"):
                setattr(context, name, getattr(self._colours, name))

    def _copy_sound(self, until_s: float) -> None:
        while self._sound_s < until_s and (packet := next(self._packets, None)) is not None:
            if packet.size and packet.stream and packet.dts is not None:
                self._sound_s = float(packet.dts * (packet.time_base or 0))
                packet.stream = self._sound[packet.stream.index]
                self._container.mux(packet)


def _as_frame(picture: Picture) -> av.VideoFrame:
    if picture.is_rgb:
        return av.VideoFrame.from_ndarray(picture.whole_rgb(), "rgb24")
    rows, columns = picture.planes[1].shape
    frame = av.VideoFrame(
        picture.width, picture.height, _LAYOUTS[rows < picture.height, columns < picture.width]
    )
    for plane, pixels in zip(frame.planes, picture.planes, strict=True):
        np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width] = pixels
    return frame
