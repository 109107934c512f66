"""A stream's own thread. It runs the driver with the stream as the source, and the replies as the sink."""

import math
import time
from collections.abc import Generator, Sequence
from concurrent.futures import Future
from contextlib import closing, suppress

from facesr.core.arrays import Pixels
from facesr.core.boxes import Detections
from facesr.core.bursts import TrackResult
from facesr.core.errors import InputError, UnavailableError
from facesr.core.frames import Frame
from facesr.core.records import Face, ModelRecord
from facesr.core.settings import Settings
from facesr.detection.detector import Region
from facesr.identity.description import Description
from facesr.pipeline.driver import drive
from facesr.pipeline.engine import provenance
from facesr.pipeline.overload import LoadShedding
from facesr.serve.context import STOPPING, Context
from facesr.serve.grpc.packet_queue import PacketQueue
from facesr.serve.grpc.reply_sink import ReplySink
from facesr.serve.grpc.response_queue import ResponseQueue
from facesr.v1 import faces_pb2 as pb
from facesr.video.source import Source


class _ClientGoneError(Exception):
    """Ends the search at once, because nobody would get its faces."""


class StreamWorker:
    """It is also the driver's `Engine`, so that it can time the calls and say which of them can wait."""

    def __init__(
        self,
        context: Context,
        opening: pb.Open,
        settings: Settings,
        packets: PacketQueue,
        responses: ResponseQueue,
        on_time_s: float = 0.25,
    ) -> None:
        """A live stream that lags by less than `on_time_s` lets its detection passes wait for a batch."""
        self._context, self._opening, self._settings = context, opening, settings
        self._packets, self._responses, self._on_time_s = packets, responses, on_time_s
        self._sink: ReplySink | None = None
        self._lag_s = self._detecting_s = 0.0

    @property
    def open_tracks(self) -> int:
        return self._sink.open_tracks if self._sink else 0

    def run(self, source: Source) -> None:
        """However the footage ends, open tracks get their faces before any error is raised."""
        context, packets = self._context, self._packets
        self._sink = sink = ReplySink(self._opening, source, self._responses)
        sink.send(provenance=provenance(self, self._settings).model_dump())

        def count_shed_pass() -> None:
            source.record.shed_looks += 1
            context.metrics.drops.labels("looks").inc()

        overload = LoadShedding(lambda: self._lag_s, context.settings.max_lag_s, count_shed_pass)
        with suppress(_ClientGoneError):
            try:
                drive(source, sink, self, self._settings, overload=overload, read=self._read)
            except InputError as error:
                # If the stream was cut short, that is the cause, and the footage is not at fault.
                packets.cut_short = packets.cut_short or error
            sink.acknowledge(math.inf)
        if packets.cut_short and not self._responses.abandoned:
            raise packets.cut_short

    def models(self) -> list[ModelRecord]:
        return self._context.engine.models()

    def detect(self, regions: Sequence[Region], min_score: float) -> Detections:
        started_s, can_wait = time.monotonic(), self._opening.live and self._lag_s < self._on_time_s
        found = self._context.engine.detect(regions, min_score, can_wait)
        self._detecting_s = time.monotonic() - started_s
        return found

    def embed(self, crops: Sequence[Pixels]) -> list[Description]:
        started_s = time.monotonic()
        descriptions = self._context.engine.embed(crops)
        self._detecting_s += time.monotonic() - started_s
        return descriptions

    def start_face(self, result: TrackResult, settings: Settings) -> Future[Face]:
        face, arrived_s = self._context.engine.start_face(result, settings), self._packets.arrived_s
        if self._opening.live:
            face.add_done_callback(
                lambda _: self._context.metrics.still_seconds.observe(time.monotonic() - arrived_s)
            )
        return face

    def _read(self, source: Source) -> Generator[Frame]:
        """Yield the frames, and time each stage. A file is cut short when the server stops."""
        context, packets, live = self._context, self._packets, self._opening.live
        counter = context.metrics.frames.labels("live" if live else "file")
        wait, decode, track = (context.metrics.stage_seconds.labels(s) for s in ("wait", "decode", "track"))
        done_s = time.monotonic()
        with closing(source.frames()) as frames:
            for frame in frames:
                decoded_s = time.monotonic()
                counter.inc(not frame.time.field)
                decode.observe(max(decoded_s - done_s - packets.waited_s, 0))
                if live:
                    self._lag_s = decoded_s - packets.arrived_s
                    wait.observe(self._lag_s)
                packets.waited_s = self._detecting_s = 0
                yield frame
                done_s = time.monotonic()
                track.observe(done_s - decoded_s - self._detecting_s)
                if self._responses.abandoned:
                    raise _ClientGoneError
                if context.stopping and not live:
                    packets.cut_short = UnavailableError(STOPPING)
                    return
