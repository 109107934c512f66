"""Reads containers with PyAV: video files, RTSP cameras and streams of bytes."""

import os
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, contextmanager
from fractions import Fraction
from io import RawIOBase
from pathlib import Path

import av
from av.container import InputContainer

from facesr.core.errors import InputError
from facesr.core.frames import Frame
from facesr.core.records import SourceRecord
from facesr.core.settings import Settings
from facesr.files import file_sha256
from facesr.video.decoder import Coding, Decoder
from facesr.video.limits import MAX_PIXELS, check_picture_size, check_readable
from facesr.video.rtsp import open_camera
from facesr.video.source import ASSUMED_FPS

ENHANCED = "Enhanced by facesr: its faces hold detail from other pictures. Not evidence."
"""The comment of a video that no still may be made from."""
_SHORTFALL_S = 1.0


@contextmanager
def open_video(path: Path) -> Iterator[InputContainer]:
    """Open a file by its content alone."""
    check_readable(path)
    # Opened by descriptor, the file has no name for FFmpeg to take as a pattern or a protocol.
    descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
    with os.fdopen(descriptor, "rb", buffering=0) as file, _open_bytes(file, str(path)) as container:
        yield container


def _open_bytes(file: RawIOBase, label: str) -> InputContainer:
    # With no protocol allowed, a playlist cannot make FFmpeg open anything else.
    options = {"protocol_whitelist": "none", "max_pixels": str(2 * MAX_PIXELS)}
    try:
        return av.open(file, "r", options=options)
    except (av.FFmpegError, OSError) as error:
        if file.seekable() and file.seek(4) and file.read(4) == b"ftyp":
            cause = "this MP4 or MOV has no usable index; it was probably cut off, so export it again"
        else:
            cause = "not a video or picture that can be read; export it as MP4, AVI or MKV"
        raise InputError(f"{label}: {cause}") from error


def video_stream(container: InputContainer, label: str) -> av.VideoStream:
    """The first video stream, if it is one that can be read."""
    if ENHANCED in container.metadata.values():
        raise InputError(f"{label}: `facesr enhance` added detail to this video; use the original")
    cover_art = av.stream.Disposition.attached_pic
    streams = [s for s in container.streams.video if not s.disposition & cover_art]
    if not streams:
        raise InputError(f"{label}: it holds {'only audio' if container.streams.audio else 'no video'}")
    if streams[0].cctx is None:
        raise InputError(f"{label}: its video codec is unknown; export it as H.264 or H.265")
    check_picture_size(label, streams[0].cctx.width, streams[0].cctx.height)
    return streams[0]


class Video:
    """A video file or its bytes, or a camera if `location` is an RTSP URL."""

    def __init__(self, location: Path | RawIOBase | str, name: str, settings: Settings) -> None:
        self.record = SourceRecord(name=name, kind="camera" if isinstance(location, str) else "video")
        self.expected_frames: int | None = None
        self.expected_s = 0.0
        self.location, self.settings = location, settings
        self._label = str(location) if isinstance(location, Path) else name

    def frames(self) -> Generator[Frame]:
        with self.open() as container:
            stream = video_stream(container, self._label)
            if isinstance(self.location, Path) and not self.record.sha256:
                self.record.sha256 = file_sha256(self.location)
            yield from self._decoded(container, stream)
        if not self.record.frames:
            raise InputError(f"{self._label}: no frame of its video could be decoded")
        if not self.record.width:
            raise InputError(f"{self._label}: it has no frame in the time range that was asked for")

    def open(self) -> AbstractContextManager[InputContainer]:
        if isinstance(self.location, str):
            return open_camera(self.location)
        if isinstance(self.location, Path):
            return open_video(self.location)
        return _open_bytes(self.location, self._label)

    def _decoded(self, container: InputContainer, stream: av.VideoStream) -> Iterator[Frame]:
        record = self.record
        fps = float(stream.guessed_rate or ASSUMED_FPS)
        flags = av.format.Flags(container.format.flags)
        if av.format.Flags.no_timestamps in flags or container.format.name.endswith("_pipe"):
            fps = record.assumed_fps = self.settings.fps or fps
        self.expected_s, passed = (container.duration or 0) / av.time_base, record.frames
        self.expected_frames = stream.frames or round(self.expected_s * fps) or None
        coding = Coding(
            stream.cctx,
            stream.time_base * 1 if stream.time_base else Fraction(0),
            fps,
            float(stream.sample_aspect_ratio or 1),
            # AVI stores only decoding times. The others that FFmpeg makes up are out of order.
            in_decoding_time=container.format.name == "avi",
        )
        decoder = Decoder(coding, record, self.settings, self._label)
        yield from decoder.frames(self._packets(container, stream, decoder))
        # A header may count frames that the recorder dropped, so the time must fall short too.
        promised_s = float(stream.frames / (stream.average_rate or fps))
        short = stream.frames > passed + decoder.packets and promised_s > record.duration_s + _SHORTFALL_S
        if short and decoder.reached_end:
            record.ended_early = f"the file stops short of the {promised_s:.1f} s that its header gives"

    def _packets(
        self, container: InputContainer, stream: av.VideoStream, decoder: Decoder
    ) -> Iterator[av.Packet[av.VideoStream]]:
        return self.packets(container, stream)

    def packets(
        self, container: InputContainer, stream: av.VideoStream
    ) -> Iterator[av.Packet[av.VideoStream]]:
        """A broken end is noted in the record, not raised."""
        try:
            yield from (packet for packet in container.demux(stream) if packet.size)
        except (av.FFmpegError, OSError) as error:
            self.record.ended_early = f"reading failed ({error.strerror})"
        else:
            if isinstance(self.location, str):
                self.record.ended_early = "the camera closed the stream"
