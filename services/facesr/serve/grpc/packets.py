"""The source that arrives as bare packets, and the points from which it can be resumed."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from fractions import Fraction
from typing import Any

import av

from facesr.core.errors import InputError
from facesr.core.frames import Frame
from facesr.core.records import SourceRecord
from facesr.core.settings import Settings
from facesr.serve.grpc.packet_queue import Item
from facesr.v1 import faces_pb2 as pb
from facesr.v1 import wire
from facesr.video.decoder import Decoder, StreamInfo
from facesr.video.source import ASSUMED_FPS


class PacketSource:
    def __init__(
        self,
        opening: pb.Open,
        items: Iterable[Item],
        settings: Settings,
        *,
        max_resume_points: int = 4096,
        max_pending_keyframes: int = 32,
    ) -> None:
        """Both limits bound the memory that a stream can take up.

        `max_resume_points` counts keyframes that are not acknowledged yet, and `max_pending_keyframes`
        counts those that went into the decoder and have not come out.
        """
        self._max_pending_keyframes = max_pending_keyframes
        given, resume = opening.packets, opening.resume
        if given.codec not in wire.CODECS:
            raise InputError("the packets' codec must be H.264, H.265 or JPEG")
        if not all(abs(value) < 1e15 for _, value in resume.ListFields()):
            raise InputError("`resume` must be given back as it came in an Ack")
        self.record = SourceRecord(
            name=opening.name,
            kind="camera" if opening.live else "video",
            frames=resume.frames,
            dropped_packets=resume.dropped_packets,
            shed_looks=resume.shed_looks,
        )
        self.expected_frames: int | None = None
        context = av.CodecContext.create(wire.CODECS[given.codec], "r")
        assert isinstance(context, av.VideoCodecContext)
        context.extradata = given.extradata or None
        fps = settings.fps or ASSUMED_FPS
        if not given.ticks_per_s:
            self.record.assumed_fps = fps
        info = StreamInfo(context, Fraction(1, given.ticks_per_s or 1), fps, given.pixel_aspect or 1)
        self._decoder = Decoder(info, self.record, settings, opening.name)
        if resume.frames:
            self._decoder.timeline.resume(resume.start_time_s, resume.time_s, resume.clock_s)
        self._items, self._next = items, resume.packet
        self._acknowledged = resume
        self._resume_points: deque[pb.Resume] = deque(maxlen=max_resume_points)
        self._keyframes: dict[int | None, tuple[int, int]] = {}
        """For each keyframe in the decoder, by timestamp: its packet number, and the drops before it."""

    def frames(self) -> Generator[Frame]:
        for frame in self._decoder.frames(self._packets()):
            if keyframe := self._keyframes.pop(self._decoder.timestamp, None):
                self._add_resume_point(frame, *keyframe)
            yield frame
        if self._decoder.packet_count and not self.record.width:
            raise InputError(f"{self.record.name}: no frame of its video could be decoded")

    def resume_before(self, clock_s: float) -> pb.Resume:
        """Return the resume point of the latest keyframe at or before this time."""
        while self._resume_points and self._resume_points[0].clock_s <= clock_s:
            self._acknowledged = self._resume_points.popleft()
        return self._acknowledged

    def _packets(self) -> Iterator[av.Packet[av.VideoStream]]:
        for item in self._items:
            self.record.dropped_packets += item.number - self._next
            self._next = item.number + 1
            if item.data:
                packet: av.Packet[Any] = av.Packet(item.data)
                packet.pts = item.number if self.record.assumed_fps else item.pts
                if item.keyframe and packet.pts is not None:
                    self._keyframes[packet.pts] = item.number, self.record.dropped_packets
                    if len(self._keyframes) > self._max_pending_keyframes:
                        del self._keyframes[next(iter(self._keyframes))]
                yield packet

    def _add_resume_point(self, frame: Frame, packet: int, dropped_packets: int) -> None:
        time = frame.time
        self._resume_points.append(
            pb.Resume(
                packet=packet,
                frames=time.index,
                start_time_s=self.record.start_time_s,
                time_s=time.time_s,
                clock_s=time.clock_s,
                dropped_packets=dropped_packets,
                shed_looks=self.record.shed_looks,
            )
        )
