"""Turns a video's packets into upright, timed frames, wherever the packets come from."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction

import av

from facesr.core.errors import InputError
from facesr.core.frames import Frame, FrameTime
from facesr.core.records import SourceRecord
from facesr.core.settings import Settings
from facesr.video import upright
from facesr.video.limits import MAX_PIXELS
from facesr.video.timeline import Timeline

_BOTTOM_FIELD_FIRST = (3, 5)
"""FFmpeg's AV_FIELD_BB and AV_FIELD_BT."""


@dataclass(frozen=True)
class Coding:
    """What a container, or a stream's sender, says of its video."""

    context: av.VideoCodecContext
    time_base: Fraction
    fps: float
    pixel_aspect: float = 1
    in_decoding_time: bool = False
    """The packets' only true timestamps are those of decoding."""


class Decoder:
    """Fills in `record` as it goes. Where `record.assumed_fps` is set, timestamps are ignored."""

    def __init__(self, coding: Coding, record: SourceRecord, settings: Settings, label: str) -> None:
        self._coding, self._record, self._settings = coding, record, settings
        self.timeline = Timeline(1 / coding.fps)
        self.packets = 0
        self.stamp: int | None = None
        """The latest frame's own timestamp."""
        self.reached_end = False
        # With several threads, how damage is patched depends on their timing.
        coding.context.thread_count = 1
        coding.context.options["max_pixels"] = str(MAX_PIXELS)
        record.codec = coding.context.codec.canonical_name
        record.pixel_aspect = settings.pixel_aspect or coding.pixel_aspect
        if not 0.25 <= record.pixel_aspect <= 4:
            raise InputError(
                f"{label}: pixel aspect {record.pixel_aspect:g} is not credible; give --pixel-aspect"
            )

    def frames(self, packets: Iterable[av.Packet[av.VideoStream]]) -> Iterator[Frame]:
        coding, record, timeline = self._coding, self._record, self.timeline
        for decoded in self._decoded(packets):
            self.stamp = decoded.dts if coding.in_decoding_time else decoded.best_effort_timestamp
            unstamped = self.stamp is None or record.assumed_fps
            time_s, clock_s = timeline.advance(
                None if unstamped else float((self.stamp or 0) * coding.time_base)
            )
            if self._settings.is_over(clock_s):
                return
            if not record.width:
                record.flipped, record.rotation = upright.orientation(decoded)
                record.start_time_s = timeline.start_s or 0
            moment = FrameTime(record.frames, time_s, clock_s)
            record.frames += 1
            record.damaged_frames += decoded.is_corrupt
            record.duration_s = round(clock_s + timeline.period_s, 6)
            record.timestamp_jumps = timeline.jumps
            if clock_s >= (self._settings.start_s or 0):
                yield from self._upright(decoded, moment, min(timeline.period_s, 1 / coding.fps) / 2)
        self.reached_end = True

    def _upright(self, decoded: av.VideoFrame, moment: FrameTime, field_s: float) -> Iterator[Frame]:
        record, stored = self._record, upright.as_stored(decoded)
        parts = [(stored, moment)]
        if decoded.interlaced_frame:
            record.interlaced = True
            first = int(self._coding.context.field_order in _BOTTOM_FIELD_FIRST)
            parts = [
                (
                    upright.field_of(stored, first ^ field),
                    FrameTime(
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

    def _decoded(self, packets: Iterable[av.Packet[av.VideoStream]]) -> Iterator[av.VideoFrame]:
        """Every frame that decodes. Packets that give none are counted."""
        hidden = frames = 0

        def decode(packet: av.Packet[av.VideoStream] | None) -> list[av.VideoFrame]:
            try:
                return self._coding.context.decode(packet)
            except av.FFmpegError:
                return []

        for packet in packets:
            self.packets += 1
            hidden += packet.is_discard
            for frame in decode(packet):
                frames += 1
                yield frame
        rest = decode(None)
        self._record.undecoded_packets = max(self.packets - hidden - frames - len(rest), 0)
        yield from rest
