"""The gateway's replica: it ends every connection, and holds each camera's state."""

import asyncio
import logging
from datetime import timedelta
from pathlib import Path
from typing import Any

from prometheus_client import Metric

from facesr.serve.cluster import Cluster
from facesr.serve.context import Context
from facesr.serve.grpc.server import GrpcServer
from facesr.serve.http.app import http_app
from facesr.serve.http.server import HttpServer
from facesr.serve.jobs.repository import JobRepository
from facesr.serve.jobs.runner import Runner
from facesr.serve.jobs.store import Store
from facesr.serve.live import CameraView
from facesr.serve.metrics import Metrics
from facesr.serve.remote import RemoteEngine
from facesr.serve.settings import ServiceSettings

GRACE_S = 20
_CHECK_EVERY_S = 2
_ASK_S = 3


class Gateway:
    def __init__(self, settings: ServiceSettings, cluster: Cluster) -> None:
        metrics = Metrics()
        engine = RemoteEngine(cluster, metrics)
        self._cluster = cluster
        self._context = context = Context(settings, metrics, engine)
        metrics.ready.set_function(lambda: not context.fault)
        shelf = JobRepository(Store(settings.store), timedelta(days=settings.retention_days))
        self._runner = Runner(context, shelf)
        self._grpc = GrpcServer(context)
        self._http = HttpServer(http_app(context, shelf, self._runner.wake, self._ask_all), settings)
        self._draining: asyncio.Future[Any] | None = None

    async def start(self) -> None:
        await self._grpc.set_ready(False)
        await self._grpc.start()
        await self._http.start()
        self._runner.start()
        self._checking = asyncio.create_task(self._keep_checking())
        if drain_file := self._context.settings.drain_file:
            self._watching = asyncio.create_task(self._drain_on(drain_file))

    async def fault(self) -> str | None:
        """Why the gateway is not ready now, if it is not."""
        before = self._context.fault
        await self._context.engine.check()
        fault = self._context.fault
        await self._grpc.set_ready(not fault)
        if fault and fault != before:
            logging.getLogger(__name__).warning("not ready: %s", fault)
        elif before and not fault:
            self._runner.wake()
        return fault

    async def snapshot(self) -> tuple[int, list[Metric]]:
        return self._cluster.rank, self._context.metrics.snapshot()

    @property
    def stream_count(self) -> int:
        return self._grpc.service.stream_count

    @property
    def queued_jobs(self) -> int:
        return self._runner.queued

    async def cameras(self, owner: str) -> list[CameraView]:
        return [camera.view() for camera in self._context.live.values() if camera.owner == owner]

    async def live_picture(self, owner: str, camera_id: str, path: str) -> bytes | None:
        camera = self._context.live.get(camera_id)
        return camera.picture(path) if camera and camera.owner == owner else None

    async def drain(self) -> None:
        """Take no more work, send the faces of open tracks, and give jobs back."""
        if not self._draining:
            self._context.stopping = True
            self._checking.cancel()
            self._draining = asyncio.gather(
                self._grpc.stop(GRACE_S), self._http.stop(GRACE_S), asyncio.to_thread(self._runner.join)
            )
        await asyncio.shield(self._draining)

    async def check_health(self) -> None:
        if self._checking.done() and not self._checking.cancelled():
            self._checking.result()

    async def _keep_checking(self) -> None:
        while True:
            await self.fault()
            await asyncio.sleep(_CHECK_EVERY_S)

    async def _drain_on(self, path: Path) -> None:
        while not path.exists():
            await asyncio.sleep(0.5)
        await self.drain()
        path.with_suffix(".done").touch()

    async def _ask_all(self, method: str, *arguments: object, only_own: bool = False) -> list[Any]:
        """What every gateway that is alive answers. This one's answer may come twice."""
        answers = [] if only_own else await self._cluster.call_gateways(method, *arguments, timeout_s=_ASK_S)
        return [*answers, await getattr(self, method)(*arguments)]
