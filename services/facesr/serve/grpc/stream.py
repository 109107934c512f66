"""One StreamCamera call: its reader and writer run on the event loop, and its worker on a thread."""

import asyncio
import time
from concurrent.futures import Executor
from pathlib import Path

import grpc
from google.protobuf.message import DecodeError

from facesr.core.errors import InputError, LimitError, StalledError
from facesr.core.settings import Options
from facesr.serve.context import Context
from facesr.serve.grpc.chunks import ContainerSource, StillsSource
from facesr.serve.grpc.packet_queue import Item, PacketQueue
from facesr.serve.grpc.packets import PacketSource
from facesr.serve.grpc.response_queue import ResponseQueue
from facesr.serve.grpc.stream_worker import StreamWorker
from facesr.serve.live import LiveCamera
from facesr.serve.received import check_name
from facesr.serve.settings import ServiceSettings
from facesr.v1 import faces_pb2 as pb
from facesr.v1 import wire

Call = grpc.aio.ServicerContext[pb.StreamCameraRequest, pb.StreamCameraResponse]


class Stream:
    def __init__(self, context: Context, call: Call, opening: pb.Open, owner: str) -> None:
        limits = context.settings
        _check(opening, limits)
        self._context, self._call, self.opening = context, call, opening
        self._settings = limits.with_options(Options.of(**wire.fields_of(opening.options)))
        self._is_packetized = opening.HasField("packets")
        self._room, loop = asyncio.Event(), asyncio.get_running_loop()
        # A container's bytes cannot be dropped and stay decodable.
        max_lag_s = limits.max_lag_s if opening.live and self._is_packetized else None
        self.packets = PacketQueue(
            limits.idle_s, max_lag_s, lambda: loop.call_soon_threadsafe(self._room.set)
        )
        self._live_camera = LiveCamera(owner, opening.name) if opening.live else None
        self._responses = ResponseQueue(context.metrics, self._live_camera)
        self.worker = StreamWorker(context, opening, self._settings, self.packets, self._responses)

    async def run(self, threads: Executor) -> None:
        working = asyncio.get_running_loop().run_in_executor(threads, self._work)
        reading = asyncio.create_task(self._read())
        if self._live_camera:
            self._context.live[self._live_camera.id] = self._live_camera
        try:
            async for reply in self._responses:
                await self._write(reply)
            await asyncio.shield(working)
        finally:
            if self._live_camera:
                del self._context.live[self._live_camera.id]
            reading.cancel()
            self._responses.abandoned = True
            self.packets.close()
            # If the worker fails from now on, there is nobody to tell, so its error is discarded.
            working.add_done_callback(lambda done: done.exception())

    def _work(self) -> None:
        try:
            if self._is_packetized:
                # Packets need no disk, so a live camera goes on while the disk is full.
                self.worker.run(PacketSource(self.opening, self.packets, self._settings))
            else:
                kind = StillsSource if self.opening.HasField("stills") else ContainerSource
                with self._context.temporary_folder() as folder:
                    self.worker.run(kind(self.opening, self.packets, Path(folder), self._settings))
        finally:
            self._responses.close()

    async def _write(self, reply: pb.StreamCameraResponse) -> None:
        idle_s = self._context.settings.idle_s
        try:
            async with asyncio.timeout(idle_s):
                await self._call.write(reply)
        except TimeoutError:
            raise StalledError(f"the client read nothing for {idle_s:g} s") from None

    async def _read(self) -> None:
        packets, drops = self.packets, self._context.metrics.drops.labels("packets")
        wanted = "packet" if self._is_packetized else "chunk"
        number, all_keyframes = self.opening.resume.packet, self.opening.packets.codec == pb.CODEC_JPEG
        try:
            while isinstance(request := await self._call.read(), pb.StreamCameraRequest):
                if request.WhichOneof("content") != wanted:
                    packets.close(InputError(f"after this Open, every message must be a {wanted}"))
                    return
                if self._is_packetized:
                    packet = request.packet
                    pts = packet.pts if packet.HasField("pts") else None
                    number += packet.skipped
                    item = Item(packet.data, number, pts, packet.keyframe or all_keyframes, time.monotonic())
                    number += 1
                    if dropped := packets.put(item) + packet.skipped:
                        drops.inc(dropped)
                else:
                    packets.put(Item(request.chunk, arrived_s=time.monotonic()))
                # While nothing is read, HTTP/2 flow control applies back-pressure to the sender.
                while packets.is_full:
                    await self._room.wait()
                    self._room.clear()
            packets.close()
        except DecodeError:
            packets.close(InputError("a message is not a StreamCameraRequest"))


def _check(opening: pb.Open, limits: ServiceSettings) -> None:
    max_bytes = limits.max_upload_bytes
    opening.name = check_name(opening.name)
    files = opening.stills.files
    if not opening.WhichOneof("format") or (opening.HasField("stills") and not files):
        raise InputError("the first message must be an Open, with `packets`, `container` or `stills`")
    if len(files) > limits.max_files:
        raise LimitError(f"{opening.name}: the limit is {limits.max_files} files")
    if opening.container.size + sum(file.size for file in files) > max_bytes:
        raise LimitError(f"{opening.name}: past this server's limit of {max_bytes / 10**6:g} MB; split it")
    if max(opening.faces_before, opening.tracks_before) >= 2**31:
        raise InputError("`faces_before` and `tracks_before` must be numbers that were received")
