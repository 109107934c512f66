"""The bounded queue of a stream's replies. They leave in order, so an Ack follows its faces."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator
from concurrent.futures import Future
from dataclasses import dataclass, replace

from facesr.core.records import Face
from facesr.serve.live import LiveCamera
from facesr.serve.metrics import Metrics
from facesr.v1 import faces_pb2 as pb
from facesr.v1 import wire

_ROOM = 32


@dataclass(frozen=True)
class ComingFace:
    """Pictures that are being made, or were made for an earlier passage of the same burst."""

    face: Future[Face]
    number: int
    track: int
    final: bool
    times: dict[str, float]
    arrived_s: float


class ResponseQueue:
    def __init__(self, metrics: Metrics, live: LiveCamera | None) -> None:
        self._metrics, self._live = metrics, live
        self._loop = asyncio.get_running_loop()
        self._queue: asyncio.Queue[pb.StreamCameraResponse | ComingFace | None] = asyncio.Queue()
        self._room = threading.Semaphore(_ROOM)
        self.abandoned = False

    def put(self, reply: pb.StreamCameraResponse | ComingFace) -> None:
        """From the camera's thread, which waits here while the client does not read."""
        while not self.abandoned and not self._room.acquire(timeout=0.5):
            pass
        self._loop.call_soon_threadsafe(self._queue.put_nowait, reply)

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._queue.put_nowait, None)

    async def __aiter__(self) -> AsyncIterator[pb.StreamCameraResponse]:
        while reply := await self._queue.get():
            yield await self._finished(reply) if isinstance(reply, ComingFace) else reply
            self._room.release()

    async def _finished(self, coming: ComingFace) -> pb.StreamCameraResponse:
        made = await asyncio.wrap_future(coming.face)
        details = made.details.model_copy(update=coming.times)
        face = replace(made, number=coming.number, track=coming.track, final=coming.final, details=details)
        self._metrics.faces.labels("live" if self._live else "file").inc(coming.final)
        if self._live:
            self._live.show(face)
            self._metrics.still_seconds.observe(time.monotonic() - coming.arrived_s)
        return pb.StreamCameraResponse(face=wire.face_message(face))
