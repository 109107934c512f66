"""Turns a video's packets into upright, timed frames, wherever the packets come from."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from math import inf
from typing import Self

import av

from facesr.core.errors import InputError
from facesr.core.frames import Frame, FrameTime
from facesr.core.records import SourceRecord
from facesr.core.settings import Settings
from facesr.video import upright
from facesr.video.limits import MAX_PIXELS
from facesr.video.source import ASSUMED_FPS
from facesr.video.timeline import Timeline

_BOTTOM_FIELD_FIRST = (3, 5)
"""FFmpeg's AV_FIELD_BB and AV_FIELD_BT."""


@dataclass(frozen=True)
class StreamInfo:
    """The parameters of a video stream, as its container or its sender gives them."""

    context: av.VideoCodecContext
    time_base: Fraction
    fps: float
    pixel_aspect: float = 1
    dts_only: bool = False
    """Whether only the decoding timestamps (DTS) of the packets can be trusted."""

    @classmethod
    def of(cls, stream: av.VideoStream) -> Self:
        return cls(
            stream.cctx,
            stream.time_base * 1 if stream.time_base else Fraction(0),
            float(stream.guessed_rate or ASSUMED_FPS),
            float(stream.sample_aspect_ratio or 1),
        )


def configure(context: av.VideoCodecContext) -> None:
    """Make a decoder's output reproducible, and bound the size of its pictures."""
    # With several threads, error concealment would depend on their timing.
    context.thread_count = 1
    context.options["max_pixels"] = str(MAX_PIXELS)


class Decoder:
    """Decodes one stream and fills in `record`. If `record.assumed_fps` is set, timestamps are ignored."""

    def __init__(self, info: StreamInfo, record: SourceRecord, settings: Settings, label: str) -> None:
        self._info, self._record, self._settings = info, record, settings
        self.timeline = Timeline(1 / info.fps)
        self.packet_count = 0
        self.timestamp: int | None = None
        """The timestamp of the latest frame, in the stream's time base."""
        self.reached_end = False
        configure(info.context)
        record.codec = info.context.codec.canonical_name
        record.pixel_aspect = settings.pixel_aspect or info.pixel_aspect
        if not 0.25 <= record.pixel_aspect <= 4:
            raise InputError(
                f"{label}: pixel aspect {record.pixel_aspect:g} is not credible; give --pixel-aspect"
            )

    def frames(self, packets: Iterable[av.Packet[av.VideoStream]]) -> Iterator[Frame]:
        info, record, timeline = self._info, self._record, self.timeline
        for decoded in self._decoded(packets):
            self.timestamp = decoded.dts if info.dts_only else decoded.best_effort_timestamp
            untimed = self.timestamp is None or record.assumed_fps
            time_s, clock_s = timeline.advance(
                None if untimed else float((self.timestamp or 0) * info.time_base)
            )
            if self._settings.is_over(clock_s):
                return
            if not record.width:
                record.flipped, record.rotation = upright.orientation(decoded)
                record.start_time_s = timeline.start_s or 0
            frame_time = FrameTime(record.frames, time_s, clock_s)
            record.frames += 1
            record.damaged_frames += decoded.is_corrupt
            record.duration_s = round(clock_s + timeline.period_s, 6)
            record.timestamp_jumps = timeline.jumps
            # The clock leaves out a long gap in the recording, and the user's times count it.
            if (self._settings.start_s or 0) <= max(time_s, clock_s) <= (self._settings.end_s or inf):
                yield from self._upright(decoded, frame_time, min(timeline.period_s, 1 / info.fps) / 2)
        self.reached_end = True

    def _upright(
        self, decoded: av.VideoFrame, frame_time: FrameTime, field_period_s: float
    ) -> Iterator[Frame]:
        record, stored = self._record, upright.as_stored(decoded)
        images = [(stored, frame_time)]
        if decoded.interlaced_frame:
            record.interlaced = True
            first = int(self._info.context.field_order in _BOTTOM_FIELD_FIRST)
            images = [
                (
                    upright.field_of(stored, first ^ field),
                    FrameTime(
                        frame_time.index,
                        frame_time.time_s + field * field_period_s,
                        frame_time.clock_s + field * field_period_s,
                        field,
                    ),
                )
                for field in (0, 1)
            ]
        for image, field_time in images:
            picture = upright.upright(image, record.pixel_aspect, record.flipped, record.rotation)
            if not record.width:
                record.width, record.height = picture.width, picture.height
            yield Frame(picture, field_time)

    def _decoded(self, packets: Iterable[av.Packet[av.VideoStream]]) -> Iterator[av.VideoFrame]:
        """Yield every frame that decodes, and count the packets that give none."""
        discarded = frames = 0

        def decode(packet: av.Packet[av.VideoStream] | None) -> list[av.VideoFrame]:
            try:
                return self._info.context.decode(packet)
            except av.FFmpegError:
                return []

        for packet in packets:
            self.packet_count += 1
            discarded += packet.is_discard
            for frame in decode(packet):
                frames += 1
                yield frame
        flushed = decode(None)
        self._record.undecoded_packets = max(self.packet_count - discarded - frames - len(flushed), 0)
        yield from flushed
