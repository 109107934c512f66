"""The bounded queue of a stream's replies. They leave in order, so an Ack follows its faces."""

import asyncio
import threading
from collections.abc import AsyncIterator

from facesr.core.records import Face
from facesr.serve.live import LiveCamera
from facesr.serve.metrics import Metrics
from facesr.v1 import faces_pb2 as pb
from facesr.v1 import wire


class ResponseQueue:
    def __init__(self, metrics: Metrics, live: LiveCamera | None, capacity: int = 32) -> None:
        self._metrics, self._live = metrics, live
        self._loop = asyncio.get_running_loop()
        self._queue: asyncio.Queue[pb.StreamCameraResponse | Face | None] = asyncio.Queue()
        self._free_slots = threading.Semaphore(capacity)
        self.abandoned = False

    def put(self, reply: pb.StreamCameraResponse | Face) -> None:
        """Call this from another thread than the event loop's. It waits while the client does not read."""
        while not self.abandoned and not self._free_slots.acquire(timeout=0.5):
            pass
        self._loop.call_soon_threadsafe(self._queue.put_nowait, reply)

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._queue.put_nowait, None)

    async def __aiter__(self) -> AsyncIterator[pb.StreamCameraResponse]:
        while reply := await self._queue.get():
            yield self._face_reply(reply) if isinstance(reply, Face) else reply
            self._free_slots.release()

    def _face_reply(self, face: Face) -> pb.StreamCameraResponse:
        if face.details.doubtful:
            return pb.StreamCameraResponse(doubtful=wire.face_message(face))
        self._metrics.faces.labels("live" if self._live else "file").inc(face.final)
        if self._live:
            self._live.show(face)
        return pb.StreamCameraResponse(face=wire.face_message(face))
