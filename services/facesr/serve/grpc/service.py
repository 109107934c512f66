"""Implements FaceService: authentication, admission control, and the mapping from errors to statuses."""

import asyncio
import logging
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from facesr.core.errors import BusyError, InputError, StalledError, UnavailableError
from facesr.serve.access import owner_of
from facesr.serve.context import STOPPING, Context
from facesr.serve.disks import DISK_FULL, is_disk_full
from facesr.serve.grpc.bursts import Bursts
from facesr.serve.grpc.stream import Call, Stream
from facesr.v1 import faces_pb2 as pb
from facesr.v1 import wire


class FaceService:
    def __init__(self, context: Context) -> None:
        self._context, self._bursts = context, Bursts(context)
        self._owners, self._capacity = context.settings.owners, context.settings.max_streams
        self._slots = asyncio.Semaphore(self._capacity)
        # An ended stream's thread may still be waiting for a model when its slot is taken again.
        self._threads = ThreadPoolExecutor(2 * self._capacity, "camera")
        self._streams: set[Stream] = set()
        metrics, streams = context.metrics, self._streams
        metrics.capacity.set(self._capacity)
        metrics.cameras.labels("live").set_function(lambda: sum(stream.opening.live for stream in streams))
        metrics.cameras.labels("file").set_function(
            lambda: sum(not stream.opening.live for stream in streams)
        )
        metrics.tracks.set_function(lambda: sum(stream.worker.open_tracks for stream in streams))
        metrics.queued.labels("packets").set_function(lambda: sum(len(stream.packets) for stream in streams))

    @property
    def stream_count(self) -> int:
        return len(self._streams)

    def end_streams(self) -> None:
        """Make each stream finish its queue, send its open tracks' faces, and end as UNAVAILABLE."""
        for stream in self._streams:
            stream.packets.close(UnavailableError(STOPPING))

    async def StreamCamera(self, _: object, call: Call) -> None:  # noqa: N802
        async with self._answering(call, counted=True) as owner:
            self._context.check_pipeline()
            if self._slots.locked():
                raise BusyError(f"this gateway has its {self._capacity} streams already; try again shortly")
            async with self._slots:
                stream = Stream(self._context, call, await _opening(call), owner)
                self._context.check_pipeline()
                self._context.metrics.reconnects.inc(stream.opening.camera_reconnected)
                self._streams.add(stream)
                try:
                    await stream.run(self._threads)
                finally:
                    self._streams.remove(stream)

    async def RestoreBurst(  # noqa: N802
        self, request: pb.RestoreBurstRequest, call: grpc.aio.ServicerContext[Any, Any]
    ) -> pb.RestoreBurstResponse:
        async with self._answering(call):
            anchor = request.anchor if request.HasField("anchor") else None
            enlarged = await self._bursts.restore(request.frames, anchor)
            model = wire.fields_for(next(it for it in self._context.engine.models() if it.role == "restorer"))
            return pb.RestoreBurstResponse(**vars(enlarged), model=model)

    @asynccontextmanager
    async def _answering(
        self, call: grpc.aio.ServicerContext[Any, Any], counted: bool = False
    ) -> AsyncIterator[str]:
        code, message = grpc.StatusCode.CANCELLED, ""
        try:
            given = {key: value for key, value in call.invocation_metadata() or () if isinstance(value, str)}
            yield owner_of(given.get("authorization"), self._owners)
            code = grpc.StatusCode.OK
        except grpc.aio.BaseError:
            return  # The client has gone.
        except Exception as error:
            failure = UnavailableError(DISK_FULL) if is_disk_full(error) else error
            code, message = wire.status_of(failure), str(failure)
            if code == grpc.StatusCode.INTERNAL:
                logging.getLogger(__name__).exception("a call failed")
                self._context.metrics.errors.labels("grpc").inc()
                message = "the server failed; its log has the cause"
        finally:
            self._context.metrics.streams.labels(code.name).inc(counted)
        if code != grpc.StatusCode.OK:
            await call.abort(code, message)


async def _opening(call: Call, *, timeout_s: float = 10) -> pb.Open:
    """Read a stream's first message, which must come within `timeout_s`."""
    try:
        async with asyncio.timeout(timeout_s):
            first = await call.read()
    except DecodeError:
        raise InputError("a message is not a StreamCameraRequest") from None
    except TimeoutError:
        raise StalledError(f"no Open came within {timeout_s:g} s") from None
    return first.open if isinstance(first, pb.StreamCameraRequest) else pb.Open()
