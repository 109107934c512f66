"""A stream's own thread: it drives one `Camera`, and says what it sees."""

import math
import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import closing
from functools import partial
from typing import Any

from facesr.core.boxes import Detections
from facesr.core.bursts import Burst, TrackResult
from facesr.core.errors import InputError, UnavailableError
from facesr.core.frames import Frame
from facesr.core.records import Face
from facesr.core.settings import Settings
from facesr.detection.detector import Region
from facesr.pipeline.engine import provenance
from facesr.pipeline.source_pipeline import SourcePipeline
from facesr.restoration.faces import times_of
from facesr.serve.context import STOPPING, Context
from facesr.serve.grpc.packet_queue import PacketQueue
from facesr.serve.grpc.packets import PacketSource
from facesr.serve.grpc.response_queue import ComingFace, ResponseQueue
from facesr.tracking.track import Track
from facesr.v1 import faces_pb2 as pb
from facesr.v1 import wire
from facesr.video.source import Source

_ACK_EVERY_S = 1.0
_ON_TIME_S = 0.25
_SHED_STEPS = 8
"""For each such share of `max_lag_s` that a live stream is behind, one more look in a row is left out."""
_MOST_SHED = 3


class StreamWorker:
    def __init__(
        self,
        context: Context,
        opening: pb.Open,
        settings: Settings,
        inbox: PacketQueue,
        outbox: ResponseQueue,
    ) -> None:
        self._context, self._opening, self._settings = context, opening, settings
        self._inbox, self._outbox = inbox, outbox
        self._camera = SourcePipeline(settings, opening.live)
        self.announced: dict[int, Track] = {}
        self._given: dict[int, tuple[Burst, Future[Face]]] = {}
        self._shed_in_a_row = 0
        self._detecting_s = 0.0

    def run(self, source: Source) -> None:
        """However the footage ends, open tracks get their faces before any error is raised."""
        self._send(provenance=provenance(self._context.engine, self._settings).model_dump())
        try:
            self._follow(source)
        except InputError as error:
            # Footage that was cut short is not at fault for that.
            self._inbox.cut_short = self._inbox.cut_short or error
        if self._outbox.abandoned:
            return
        self._report(self._camera.flush())
        self._acknowledge(source, math.inf)
        if self._inbox.cut_short:
            raise self._inbox.cut_short

    def _follow(self, source: Source) -> None:
        context, inbox, live = self._context, self._inbox, self._opening.live
        counter = context.metrics.frames.labels("live" if live else "file")
        wait, decode, track = (context.metrics.stage_seconds.labels(s) for s in ("wait", "decode", "track"))
        acked_s = done_s = time.monotonic()
        with closing(source.frames()) as frames:
            for frame in frames:
                now_s = time.monotonic()
                counter.inc(not frame.time.field)
                decode.observe(max(now_s - done_s - inbox.waited_s, 0))
                lag_s = now_s - inbox.arrived_s if live else 0
                if live:
                    wait.observe(lag_s)
                inbox.waited_s = self._detecting_s = 0

                passages = self._step(frame, source, lag_s)
                track.observe(time.monotonic() - now_s - self._detecting_s)
                self._report(passages)
                if now_s - acked_s > _ACK_EVERY_S:
                    acked_s = now_s
                    self._acknowledge(source, self._camera.settled_s(frame.time.clock_s))
                if self._outbox.abandoned or (context.stopping and not live):
                    inbox.cut_short = UnavailableError(STOPPING)
                    return
                done_s = time.monotonic()

    def _step(self, frame: Frame, source: Source, lag_s: float) -> list[TrackResult]:
        shed = False
        if self._camera.wants_look(frame):
            allowed = min(int(lag_s * _SHED_STEPS / self._context.settings.max_lag_s), _MOST_SHED)
            shed = self._shed_in_a_row < allowed
            self._shed_in_a_row = self._shed_in_a_row + 1 if shed else 0
            source.record.shed_looks += shed
            self._context.metrics.drops.labels("looks").inc(shed)
        return self._camera.step(
            frame, partial(self._detect, self._opening.live and lag_s < _ON_TIME_S), shed
        )

    def _detect(self, can_wait: bool, regions: Sequence[Region], min_score: float) -> Detections:
        started_s = time.monotonic()
        found = self._context.engine.detect(regions, min_score, can_wait)
        self._detecting_s = time.monotonic() - started_s
        return found

    def _report(self, passages: list[TrackResult]) -> None:
        confirmed = {track.serial: track for track in self._camera.confirmed}
        for serial in confirmed.keys() - self.announced.keys():
            self._announce(pb.TrackEvent.KIND_STARTED, confirmed[serial])
        for passage in passages:
            self._give(passage)
        # A track whose evidence wavers stays announced until it ends.
        still_open = {track.serial: track for track in self._camera.tracks if track.serial in self.announced}
        for serial in self.announced.keys() - still_open.keys():
            self._announce(pb.TrackEvent.KIND_ENDED, self.announced[serial], serial)
        self.announced = still_open | confirmed

    def _announce(self, kind: pb.TrackEvent.Kind, track: Track, serial: int | None = None) -> None:
        started = kind == pb.TrackEvent.KIND_STARTED
        moment, box = (track.first, track.first_box) if started else (track.latest, track.box)
        number = self._opening.tracks_before + (serial or track.serial)
        self._send(
            track=pb.TrackEvent(kind=kind, track=number, time_s=moment.time_s, box=box.round(2).tolist())
        )

    def _give(self, passage: TrackResult) -> None:
        earlier = self._given.pop(passage.number, None)
        if earlier and earlier[0] is passage.burst:
            face = earlier[1]
        else:
            face = self._context.engine.start_face(passage, self._settings)
        if not passage.final:
            self._given[passage.number] = passage.burst, face
        numbers = self._opening.faces_before + passage.number, self._opening.tracks_before + passage.track
        self._outbox.put(ComingFace(face, *numbers, passage.final, times_of(passage), self._inbox.arrived_s))

    def _acknowledge(self, source: Source, settled_s: float) -> None:
        resume = source.resume_before(settled_s) if isinstance(source, PacketSource) else None
        record = wire.fields_for(source.record)
        self._send(ack=pb.Ack(source=record, resume=resume, expected_frames=source.expected_frames))

    def _send(self, **content: Any) -> None:
        self._outbox.put(pb.StreamCameraResponse(**content))
