"""The gateway: it terminates every connection, holds each stream's state, and runs jobs."""

import asyncio
import logging
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path
from typing import Any

from prometheus_client import Metric

from facesr.serve.cluster import Cluster
from facesr.serve.context import SCRATCH, STORE, Context
from facesr.serve.disks import DiskMonitor
from facesr.serve.grpc.server import GrpcServer
from facesr.serve.http.app import http_app
from facesr.serve.http.server import HttpServer
from facesr.serve.jobs.repository import JobRepository
from facesr.serve.jobs.runner import JobRunner
from facesr.serve.jobs.store import Store
from facesr.serve.live import CameraView
from facesr.serve.metrics import Metrics
from facesr.serve.remote import RemoteEngine
from facesr.serve.scratch import scratch_folder
from facesr.serve.settings import ServiceSettings


class Gateway:
    """Create it on the event loop. Other gateways call its public coroutines through the `Cluster`."""

    def __init__(self, settings: ServiceSettings, cluster: Cluster) -> None:
        self._settings, self._cluster, self._resources = settings, cluster, ExitStack()
        metrics, store = Metrics(), Store(settings.store)
        scratch = self._resources.enter_context(scratch_folder())
        folders = ({STORE: store.folder} if store.folder else {}) | {SCRATCH: scratch}
        disks = DiskMonitor(folders, round(settings.min_free_mb * 10**6), settings.disk_retry_s)
        engine = RemoteEngine(cluster, metrics, settings)
        self._context = context = Context(settings, metrics, engine, disks, scratch)
        metrics.ready.set_function(lambda: not context.fault)
        repository = JobRepository(store, timedelta(days=settings.retention_days))
        self._runner = JobRunner(context, repository)
        self._grpc = GrpcServer(context)
        self._http = HttpServer(http_app(context, repository, self._runner.wake, self._call_all), settings)
        self._draining: asyncio.Future[None] | None = None
        self._logged_fault = context.fault

    @property
    def stream_count(self) -> int:
        return self._grpc.service.stream_count

    @property
    def queued_jobs(self) -> int:
        return self._runner.queued

    async def start(self) -> None:
        await self._grpc.set_ready(False)
        await self._grpc.start()
        await self._http.start()
        self._runner.start()
        self._readiness_loop = asyncio.create_task(self._keep_checking_readiness())
        if self._settings.drain_file:
            self._drain_trigger = asyncio.create_task(self._drain_on(self._settings.drain_file))

    async def check_readiness(self) -> str | None:
        """Check the disks and the models, and return why the gateway is not ready, if it is not."""
        context = self._context
        await asyncio.to_thread(context.disks.check)
        await context.engine.check()
        await self._grpc.set_ready(not context.pipeline_fault)
        fault, before = context.fault, self._logged_fault
        self._logged_fault = fault
        if fault and fault != before:
            logging.getLogger(__name__).warning("not ready: %s", fault)
        elif before and not fault:
            self._runner.wake()
        return fault

    async def check_health(self) -> None:
        """Raise the error that ended the readiness loop, so that this gateway is replaced."""
        if self._readiness_loop.done() and not self._readiness_loop.cancelled():
            self._readiness_loop.result()

    async def metrics_snapshot(self) -> tuple[int, list[Metric]]:
        return self._cluster.rank, self._context.metrics.snapshot()

    async def cameras(self, owner: str) -> list[CameraView]:
        return [camera.view() for camera in self._context.live.values() if camera.owner == owner]

    async def live_picture(self, owner: str, camera_id: str, path: str) -> bytes | None:
        camera = self._context.live.get(camera_id)
        return camera.picture(path) if camera and camera.owner == owner else None

    async def drain(self) -> None:
        """Take no more work, send the faces of open tracks, and put running jobs back in the queue."""
        if not self._draining:
            self._context.stopping = True
            self._readiness_loop.cancel()
            self._draining = asyncio.create_task(self._stop())
        await asyncio.shield(self._draining)

    async def _stop(self) -> None:
        grace_s = self._settings.drain_s
        with self._resources:
            await asyncio.gather(
                self._grpc.stop(grace_s), self._http.stop(grace_s), asyncio.to_thread(self._runner.join)
            )

    async def _keep_checking_readiness(self) -> None:
        while True:
            await self.check_readiness()
            await asyncio.sleep(self._settings.poll_s)

    async def _drain_on(self, path: Path) -> None:
        while not path.exists():
            await asyncio.sleep(0.5)
        await self.drain()
        path.with_suffix(".done").touch()

    async def _call_all(self, method: str, *arguments: object, only_own: bool = False) -> list[Any]:
        """Call a method of every live gateway. This gateway's answer may be in the list twice."""
        timeout_s = self._settings.peer_timeout_s
        others = (
            [] if only_own else await self._cluster.call_gateways(method, *arguments, timeout_s=timeout_s)
        )
        return [*others, await getattr(self, method)(*arguments)]
