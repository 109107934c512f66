"""Encodes the changed frames of a video as a new file, which keeps the original's audio and timing."""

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

_MUXERS = {".mp4": "mp4", ".mov": "mov", ".mkv": "matroska"}
_TIME_BASE = Fraction(1, 90_000)
_PIXEL_FORMATS = {
    (True, True): "yuv420p",
    (False, True): "yuv422p",
    (True, False): "yuv440p",
    (False, False): "yuv444p",
}
"""The key says whether the chroma planes have half the rows, and whether they have half the columns."""


@contextmanager
def writing_video(source: Path, out: Path) -> Iterator[VideoWriter]:
    """Yield a writer for a changed copy of `source`. The file `out` appears only once it is complete."""
    if out.suffix.lower() not in _MUXERS:
        raise OutputError(f"{out}: name a file that ends in {', '.join(_MUXERS)}")
    check_new(out)
    partial = out.with_name(f".{uuid4().hex}.partial")
    try:
        with open_video(source) as original, writing_to(out.parent):
            out.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("wb") as file, av.open(file, "w", _MUXERS[out.suffix.lower()]) as container:
                writer = VideoWriter(original, container, str(source))
                yield writer
                writer.finish()
            partial.replace(out)
    finally:
        partial.unlink(missing_ok=True)


class VideoWriter:
    """Encodes frames as H.264, and interleaves the original's audio packets with them."""

    def __init__(
        self, original: InputContainer, container: OutputContainer, label: str, crf: int = 16
    ) -> None:
        """`crf` is x264's constant rate factor. The default is nearly lossless to the eye."""
        source = video_stream(original, label)
        self._container = container
        container.metadata["comment"] = ENHANCED
        options = {"crf": str(crf), "preset": "veryfast"}
        self._video = container.add_stream(
            "libx264", source.guessed_rate or 25, options, time_base=_TIME_BASE
        )
        self._original_codec = source.cctx
        try:
            self._audio_streams = {
                it.index: container.add_stream_from_template(it) for it in original.streams.audio
            }
        except ValueError as error:
            raise OutputError(f"the sound of {label} does not fit this kind of file; name a .mkv") from error
        self._audio_packets = original.demux(*original.streams.audio) if self._audio_streams else iter(())
        self._audio_time_s = -np.inf
        self._last: tuple[FrameTime, float] | None = None

    def write(self, frame: Frame, start_s: float) -> None:
        """Encode the next frame. `start_s` is the timestamp that the first frame had in the original."""
        frame_time, picture, video = frame.time, frame.picture, self._video
        if self._last:
            before, time_s = self._last
            # Where the recorder's clock jumped back, the frames keep their usual pace.
            time_s += (
                frame_time.time_s - before.time_s
                if frame_time.time_s > before.time_s
                else frame_time.clock_s - before.clock_s
            )
        else:
            time_s = start_s
            self._configure_encoder(picture)
        self._last = frame_time, time_s
        encoded = _to_av_frame(picture).reformat(
            video.cctx.width, video.cctx.height, video.cctx.pix_fmt, threads=1
        )
        encoded.pts, encoded.time_base = round(time_s / _TIME_BASE), _TIME_BASE
        self._container.mux(video.encode(encoded))
        self._copy_audio(time_s)

    def finish(self) -> None:
        self._container.mux(self._video.encode(None))
        self._copy_audio(np.inf)

    def _configure_encoder(self, picture: Picture) -> None:
        video, context = self._video, self._video.cctx
        video.cctx.width, video.cctx.height = picture.width, picture.height
        video.cctx.pix_fmt = "yuv444p" if picture.width % 2 or picture.height % 2 else "yuv420p"
        if picture.is_rgb:
            context.colorspace, context.color_range = Colorspace.ITU601, ColorRange.MPEG
        else:
            for name in ("colorspace", "color_range", "color_primaries", "color_trc"):
                setattr(context, name, getattr(self._original_codec, name))

    def _copy_audio(self, until_s: float) -> None:
        while self._audio_time_s < until_s and (packet := next(self._audio_packets, None)) is not None:
            if packet.size and packet.stream and packet.dts is not None:
                self._audio_time_s = float(packet.dts * (packet.time_base or 0))
                packet.stream = self._audio_streams[packet.stream.index]
                self._container.mux(packet)


def _to_av_frame(picture: Picture) -> av.VideoFrame:
    if picture.is_rgb:
        return av.VideoFrame.from_ndarray(picture.whole_rgb(), "rgb24")
    rows, columns = picture.planes[1].shape
    frame = av.VideoFrame(
        picture.width, picture.height, _PIXEL_FORMATS[rows < picture.height, columns < picture.width]
    )
    for plane, pixels in zip(frame.planes, picture.planes, strict=True):
        np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width] = pixels
    return frame
