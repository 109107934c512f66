"""Decodes video files and RTSP cameras with PyAV."""

import os
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import av
from av.container import InputContainer

from facesr.errors import InputError
from facesr.media import upright
from facesr.media.limits import MAX_PIXELS, check_picture_size, check_readable
from facesr.media.picture import Frame, Moment
from facesr.media.rtsp import open_camera
from facesr.media.source import ASSUMED_FPS, file_sha256
from facesr.media.timeline import Timeline
from facesr.record import SourceRecord
from facesr.settings import Settings

_BOTTOM_FIELD_FIRST = (3, 5)
"""FFmpeg's AV_FIELD_BB and AV_FIELD_BT."""
_SHORTFALL_S = 1.0


@contextmanager
def open_video(path: Path) -> Iterator[InputContainer]:
    """Open a file by its content alone."""
    check_readable(path)
    # Opened by descriptor, the file has no name for FFmpeg to take as a pattern or a protocol;
    # with no protocol allowed, a playlist cannot make it open anything else.
    with os.fdopen(os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0)), "rb", buffering=0) as file:
        options = {"protocol_whitelist": "none", "max_pixels": str(2 * MAX_PIXELS)}
        try:
            container = av.open(file, "r", options=options, metadata_errors="replace")
        except (av.FFmpegError, OSError) as error:
            file.seek(4)
            if file.read(4) == b"ftyp":
                cause = "this MP4 or MOV has no usable index; it was probably cut off, so export it again"
            else:
                cause = "not a video or picture that can be read; export it as MP4, AVI or MKV"
            raise InputError(f"{path}: {cause}") from error
        with container:
            yield container


class Video:
    """A video file, or a camera if `location` is an RTSP URL."""

    def __init__(self, location: Path | str, name: str, settings: Settings) -> None:
        self.record = SourceRecord(name=name, kind="video" if isinstance(location, Path) else "camera")
        self.expected_frames: int | None = None
        self._location, self._settings = location, settings
        self._packets = 0
        self._label = location if isinstance(location, Path) else name

    def frames(self) -> Generator[Frame, None, None]:
        with self._open() as container:
            stream = self._video_stream(container)
            if isinstance(self._location, Path):
                self.record.sha256 = file_sha256(self._location)
            yield from self._timed(container, stream)
        if not self.record.frames:
            raise InputError(f"{self._label}: no frame of its video could be decoded")

    def _open(self) -> AbstractContextManager[InputContainer]:
        location = self._location
        return open_video(location) if isinstance(location, Path) else open_camera(location)

    def _video_stream(self, container: InputContainer) -> av.VideoStream:
        cover_art = av.stream.Disposition.attached_pic
        streams = [s for s in container.streams.video if not s.disposition & cover_art]
        if not streams:
            held = "only audio" if container.streams.audio else "no video"
            raise InputError(f"{self._label}: it holds {held}")
        stream = streams[0]
        if stream.codec_context is None:
            raise InputError(f"{self._label}: its video codec is unknown; export it as H.264 or H.265")
        check_picture_size(self._label, stream.width, stream.height)
        # With several threads, how damage is patched depends on their timing.
        stream.codec_context.thread_count = 1
        stream.codec_context.options["max_pixels"] = str(MAX_PIXELS)
        self.record.codec = stream.codec_context.codec.canonical_name
        return stream

    def _timed(self, container: InputContainer, stream: av.VideoStream) -> Iterator[Frame]:
        record, settings = self.record, self._settings
        fps = float(stream.guessed_rate or ASSUMED_FPS)
        flags = av.format.Flags(container.format.flags)
        if av.format.Flags.no_timestamps in flags or container.format.name.endswith("_pipe"):
            fps = record.assumed_fps = settings.fps or fps
        self.expected_frames = stream.frames or round((container.duration or 0) / av.time_base * fps) or None
        record.pixel_aspect = settings.pixel_aspect or float(stream.sample_aspect_ratio or 1)
        if not 0.25 <= record.pixel_aspect <= 4:
            raise InputError(
                f"{self._label}: pixel aspect {record.pixel_aspect:g} is not credible; give --pixel-aspect"
            )
        timeline = Timeline(1 / fps)
        for decoded in self._decoded(container, stream):
            # AVI stores only decoding times. The others that FFmpeg makes up are out of order.
            stamp = decoded.dts if container.format.name == "avi" else decoded.best_effort_timestamp
            stamp = None if record.assumed_fps else stamp
            time_s, clock_s = timeline.advance(
                None if stamp is None else float(stamp * (stream.time_base or 0))
            )
            if settings.max_seconds and clock_s >= settings.max_seconds:
                return
            if not record.frames:
                record.flipped, record.rotation = upright.orientation(decoded)
                record.start_time_s = timeline.start_s or 0
            moment = Moment(record.frames, time_s, clock_s)
            record.frames += 1
            record.damaged_frames += decoded.is_corrupt
            record.duration_s = round(clock_s + timeline.period_s, 6)
            record.timestamp_jumps = timeline.jumps
            yield from self._upright(decoded, stream, moment, min(timeline.period_s, 1 / fps) / 2)
        # A header may count frames that the recorder dropped, so the time must fall short too.
        promised_s = float(stream.frames / (stream.average_rate or fps))
        if stream.frames > self._packets and promised_s > record.duration_s + _SHORTFALL_S:
            record.ended_early = f"the file stops short of the {promised_s:.1f} s that its header gives"

    def _upright(
        self, decoded: av.VideoFrame, stream: av.VideoStream, moment: Moment, field_s: float
    ) -> Iterator[Frame]:
        record, stored = self.record, upright.as_stored(decoded)
        parts = [(stored, moment)]
        if decoded.interlaced_frame:
            record.interlaced = True
            first = int(stream.codec_context.field_order in _BOTTOM_FIELD_FIRST)
            parts = [
                (
                    upright.field_of(stored, first ^ field),
                    Moment(
                        moment.index, moment.time_s + field * field_s, moment.clock_s + field * field_s, field
                    ),
                )
                for field in (0, 1)
            ]
        for part, when in parts:
            picture = upright.upright(part, record.pixel_aspect, record.flipped, record.rotation)
            if not record.width:
                record.width, record.height = picture.width, picture.height
            yield Frame(picture, when)

    def _decoded(self, container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
        """Every frame that decodes. Damage is counted, and a broken end is noted."""
        hidden = frames = 0

        def decode(packet: "av.Packet[av.VideoStream] | None") -> list[av.VideoFrame]:
            try:
                return stream.codec_context.decode(packet)
            except av.FFmpegError:
                return []

        try:
            for packet in container.demux(stream):
                if packet.size:
                    self._packets += 1
                    hidden += packet.is_discard
                    for frame in decode(packet):
                        frames += 1
                        yield frame
        except (av.FFmpegError, OSError) as error:
            self.record.ended_early = f"reading failed ({error.strerror})"
        else:
            if self.record.kind == "camera":
                self.record.ended_early = "the camera closed the stream"
        rest = decode(None)
        self.record.undecoded_packets = max(self._packets - hidden - frames - len(rest), 0)
        yield from rest
