"""Reads containers with PyAV, from video files and from streams of bytes."""

import os
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from io import RawIOBase
from pathlib import Path

import av
from av.container import InputContainer

from facesr.core.errors import InputError
from facesr.core.frames import Frame
from facesr.core.records import SourceRecord
from facesr.core.settings import Settings
from facesr.files import file_sha256
from facesr.video.decoder import Decoder, StreamInfo
from facesr.video.limits import MAX_PIXELS, check_picture_size, check_readable

ENHANCED = "Enhanced by facesr: its faces hold detail from other pictures. Not evidence."
"""The metadata comment that marks the output of `facesr enhance`, from which no still may be made."""


@contextmanager
def open_video(path: Path) -> Iterator[InputContainer]:
    """Open a file, and let FFmpeg tell its format from the content alone."""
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
    """Return the first video stream, or raise `InputError` if there is none that can be read."""
    if ENHANCED in container.metadata.values():
        raise InputError(f"{label}: `facesr enhance` added detail to this video; use the original")
    cover_art = av.stream.Disposition.attached_pic
    streams = [s for s in container.streams.video if not s.disposition & cover_art]
    if not streams:
        raise InputError(
            f"{label}: it holds {'only audio, and no video' if container.streams.audio else 'no video'}"
        )
    if streams[0].cctx is None:
        raise InputError(f"{label}: its video codec is unknown; export it as H.264 or H.265")
    check_picture_size(label, streams[0].cctx.width, streams[0].cctx.height)
    return streams[0]


class Video:
    """A source that reads a video file, or a stream of its bytes."""

    def __init__(self, location: Path | RawIOBase, name: str, settings: Settings) -> None:
        self.record = SourceRecord(name=name, kind="video")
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
        if isinstance(self.location, Path):
            return open_video(self.location)
        return _open_bytes(self.location, self._label)

    def _decoded(self, container: InputContainer, stream: av.VideoStream) -> Iterator[Frame]:
        record = self.record
        # AVI stores only decoding times. The others that FFmpeg makes up are out of order.
        info = replace(StreamInfo.of(stream), dts_only=container.format.name == "avi")
        flags = av.format.Flags(container.format.flags)
        if av.format.Flags.no_timestamps in flags or container.format.name.endswith("_pipe"):
            record.assumed_fps = self.settings.fps or info.fps
            info = replace(info, fps=record.assumed_fps)
        self.expected_s, frames_before = (container.duration or 0) / av.time_base, record.frames
        self.expected_frames = stream.frames or round(self.expected_s * info.fps) or None
        decoder = Decoder(info, record, self.settings, self._label)
        yield from decoder.frames(self._packets(container, stream, decoder))
        if decoder.reached_end and stream.frames > frames_before + decoder.packet_count:
            self._note_truncation(float(stream.frames / (stream.average_rate or info.fps)))

    def _note_truncation(self, header_duration_s: float, tolerance_s: float = 1.0) -> None:
        """Record that the file is cut off, if it is more than `tolerance_s` shorter than its header says.

        Missing frames alone prove nothing, because a header may count frames that the recorder dropped.
        """
        if header_duration_s > self.record.duration_s + tolerance_s:
            self.record.ended_early = (
                f"the file stops short of the {header_duration_s:.1f} s that its header gives"
            )

    def _packets(
        self, container: InputContainer, stream: av.VideoStream, decoder: Decoder
    ) -> Iterator[av.Packet[av.VideoStream]]:
        """Return the packets to decode. A subclass may seek first, and set the decoder's timeline."""
        return self.packets(container, stream)

    def packets(
        self, container: InputContainer, stream: av.VideoStream
    ) -> Iterator[av.Packet[av.VideoStream]]:
        """Yield the stream's packets. A read error ends them, and is noted in the record."""
        try:
            yield from (packet for packet in container.demux(stream) if packet.size)
        except (av.FFmpegError, OSError) as error:
            self.record.ended_early = f"reading failed ({error.strerror})"
