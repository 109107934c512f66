"""The sink that turns a stream's events into StreamCamera replies."""

import time
from dataclasses import replace
from math import isfinite
from typing import Any

from facesr.core.bursts import Observation
from facesr.core.records import Face
from facesr.pipeline.events import Progressed, SinkEvent, TrackEnded, TrackStarted
from facesr.serve.grpc.packets import PacketSource
from facesr.serve.grpc.response_queue import ResponseQueue
from facesr.v1 import faces_pb2 as pb
from facesr.v1 import wire
from facesr.video.source import Source


class ReplySink:
    """Face and track numbers go on from those that the client received before it reconnected."""

    def __init__(
        self, opening: pb.Open, source: Source, responses: ResponseQueue, ack_interval_s: float = 1
    ) -> None:
        self._opening, self._source, self._responses = opening, source, responses
        self._ack_interval_s, self._acked_s = ack_interval_s, time.monotonic()
        self.open_tracks = 0

    def take(self, event: SinkEvent) -> None:
        match event:
            case TrackStarted(track_id, first):
                self.open_tracks += 1
                self._send_track(pb.TrackEvent.KIND_STARTED, track_id, first)
            case TrackEnded(tracklet):
                self.open_tracks -= 1
                self._send_track(pb.TrackEvent.KIND_ENDED, tracklet.track_id, tracklet.last_tracked)
            case Face(number=number, track=track):
                faces_before, tracks_before = self._opening.faces_before, self._opening.tracks_before
                self._responses.put(replace(event, number=faces_before + number, track=tracks_before + track))
            case Progressed(clock_s, settled_s):
                if isfinite(clock_s) and time.monotonic() - self._acked_s > self._ack_interval_s:
                    self.acknowledge(settled_s)

    def acknowledge(self, settled_s: float) -> None:
        """Say what has been read. Everyone who was seen before `settled_s` must have been sent."""
        source, self._acked_s = self._source, time.monotonic()
        resume = source.resume_before(settled_s) if isinstance(source, PacketSource) else None
        record = wire.fields_for(source.record)
        self.send(ack=pb.Ack(source=record, resume=resume, expected_frames=source.expected_frames))

    def send(self, **content: Any) -> None:
        self._responses.put(pb.StreamCameraResponse(**content))

    def _send_track(self, kind: pb.TrackEvent.Kind, track_id: int, seen: Observation) -> None:
        number = self._opening.tracks_before + track_id
        self.send(
            track=pb.TrackEvent(
                kind=kind, track=number, time_s=seen.time.time_s, box=seen.box.round(2).tolist()
            )
        )
