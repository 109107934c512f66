"""The gateway's replica: it ends every connection, and holds each camera's state."""

import asyncio
import logging
from contextlib import suppress
from datetime import timedelta
from typing import Any

from prometheus_client import Metric
from ray import serve
from ray.serve.handle import DeploymentHandle

from facesr.serve.context import Context
from facesr.serve.http.app import http_app
from facesr.serve.http.server import HttpServer
from facesr.serve.jobs.runner import Runner
from facesr.serve.jobs.shelf import Shelf
from facesr.serve.jobs.store import Store
from facesr.serve.metrics import Metrics, exposition
from facesr.serve.remote import RemoteEngine
from facesr.serve.rpc.server import GrpcServer
from facesr.serve.settings import ServiceSettings

GRACE_S = 20
_CHECK_EVERY_S = 2
_SCRAPE_S = 3


class GatewayReplica:
    async def __init__(  # type: ignore[misc]
        self, settings: ServiceSettings, detector: DeploymentHandle[Any], restorer: DeploymentHandle[Any]
    ) -> None:
        metrics = Metrics()
        engine = RemoteEngine({"detector": detector, "restorer": restorer}, metrics)
        self._context = context = Context(settings, metrics, engine)
        metrics.ready.set_function(lambda: not context.fault)
        shelf = Shelf(Store(settings.store), timedelta(days=settings.retention_days))
        self._runner = Runner(context, shelf)
        self._grpc = GrpcServer(context)
        self._http = HttpServer(http_app(context, shelf, self._runner.wake, self._scrape), settings)
        self._draining: asyncio.Future[Any] | None = None
        await self._grpc.set_ready(False)
        await self._grpc.start()
        await self._http.start()
        self._runner.start()
        self._checking = asyncio.create_task(self._keep_checking())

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
        return serve.get_replica_context().rank.rank, self._context.metrics.snapshot()

    async def drain(self) -> None:
        """Take no more work, send the faces of open tracks, and give jobs back."""
        if not self._draining:
            self._context.stopping = True
            self._checking.cancel()
            self._draining = asyncio.gather(
                self._grpc.stop(GRACE_S), self._http.stop(GRACE_S), asyncio.to_thread(self._runner.join)
            )
        await asyncio.shield(self._draining)

    async def __del__(self) -> None:
        """Serve awaits this when it scales down or replaces a replica."""
        if hasattr(self, "_checking"):
            await self.drain()

    async def check_health(self) -> None:
        if self._checking.done() and not self._checking.cancelled():
            self._checking.result()

    async def _keep_checking(self) -> None:
        while True:
            await self.fault()
            await asyncio.sleep(_CHECK_EVERY_S)

    async def _scrape(self) -> bytes:
        answers = [await self.snapshot()]
        me = serve.get_replica_context()
        if me.world_size > 1:
            peers = serve.get_deployment_handle(me.deployment, me.app_name, _check_exists=False)
            with suppress(TimeoutError):
                answers += await peers.broadcast("snapshot").results_async(
                    timeout_s=_SCRAPE_S, return_exceptions=True
                )
        return exposition(dict(answer for answer in answers if isinstance(answer, tuple)))
