"""A gateway's client of the models. It batches the streams' detection passes."""

import asyncio
import time
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

from facesr.core.arrays import Floats, Pixels
from facesr.core.boxes import Detections
from facesr.core.bursts import TrackResult
from facesr.core.errors import UnavailableError
from facesr.core.records import Face, ModelRecord
from facesr.core.settings import Settings
from facesr.detection.detector import Region
from facesr.identity.description import Description
from facesr.models.catalogue import PIPELINE_ROLES, Role
from facesr.serve.cluster import Cluster
from facesr.serve.metrics import Metrics
from facesr.serve.replicas import DetectionRequest, Enlarged
from facesr.serve.settings import ServiceSettings


class RemoteEngine:
    """Create it on the event loop. Methods that are not `async` are for other threads."""

    def __init__(self, cluster: Cluster, metrics: Metrics, settings: ServiceSettings) -> None:
        self._cluster, self._metrics, self._settings = cluster, metrics, settings
        self._loop = asyncio.get_running_loop()
        self._batch: list[tuple[DetectionRequest, Future[Detections]]] = []
        self._timer: asyncio.TimerHandle | None = None
        self._calls: set[asyncio.Task[None]] = set()
        self._models: dict[Role, ModelRecord] = {}
        self.fault: str | None = "the models are loading"
        """Why work would fail, as of the last `check`."""

    async def check(self) -> None:
        """Ask each model's replica whether it can run, and update `fault`."""
        faults, timeout_s = [], self._settings.model_check_timeout_s
        for role in PIPELINE_ROLES:
            try:
                answer = await self._cluster.call_model(role, "describe", role, timeout_s=timeout_s)
            except UnavailableError as error:
                answer = str(error)
            self._metrics.model_up.labels(role).set(isinstance(answer, ModelRecord))
            if isinstance(answer, ModelRecord):
                self._models[role] = answer
            else:
                faults.append(answer)
        self.fault = faults[0] if faults else None

    def models(self) -> list[ModelRecord]:
        return [self._models[role] for role in PIPELINE_ROLES]

    def detect(self, regions: Sequence[Region], min_score: float, can_wait: bool = False) -> Detections:
        """Run one detection pass. With `can_wait`, it may wait for others to share its call."""
        if not regions:
            return Detections.empty()
        found: Future[Detections] = Future()
        with self._metrics.stage_seconds.labels("detect").time():
            self._loop.call_soon_threadsafe(
                self._enqueue, DetectionRequest(regions, min_score), found, can_wait
            )
            return found.result()

    def embed(self, crops: Sequence[Pixels]) -> list[Description]:
        with self._metrics.stage_seconds.labels("embed").time():
            call = asyncio.run_coroutine_threadsafe(self._call("embedder", "embed", crops), self._loop)
            return list(call.result())

    def start_face(self, result: TrackResult, settings: Settings) -> Future[Face]:
        return asyncio.run_coroutine_threadsafe(self._restore("face", result, settings), self._loop)

    async def enlarge(self, frames: list[Pixels], anchor: int, face: Floats, score: float) -> Enlarged:
        return await self._restore("enlarge", frames, anchor, face, score)

    async def _restore(self, method: str, *arguments: object) -> Any:
        metrics, started = self._metrics, time.perf_counter()
        with metrics.queued.labels("bursts").track_inprogress():
            result, worked_s = await self._call("restorer", method, *arguments)
        metrics.stage_seconds.labels("restorer").observe(worked_s)
        metrics.stage_seconds.labels("restore").observe(time.perf_counter() - started)
        return result

    def _enqueue(self, request: DetectionRequest, found: Future[Detections], can_wait: bool) -> None:
        self._metrics.queued.labels("looks").inc()
        if request.pixels > self._settings.large_region_pixels:
            self._start([(request, found)])
            return
        self._batch.append((request, found))
        if not can_wait or len(self._batch) == self._settings.max_batch_size:
            self._flush()
        elif not self._timer:
            self._timer = self._loop.call_later(self._settings.batch_window_s, self._flush)

    def _flush(self) -> None:
        if self._timer:
            self._timer.cancel()
        batch, self._batch, self._timer = self._batch, [], None
        self._start(batch)

    def _start(self, batch: list[tuple[DetectionRequest, Future[Detections]]]) -> None:
        call = self._loop.create_task(self._detect_batch(batch))
        self._calls.add(call)
        call.add_done_callback(self._calls.discard)

    async def _detect_batch(self, batch: list[tuple[DetectionRequest, Future[Detections]]]) -> None:
        self._metrics.batch_size.observe(len(batch))
        try:
            answers = await self._call("detector", "detect", [request for request, _ in batch])
        except Exception as error:
            for _, found in batch:
                found.set_exception(error)
        else:
            for (_, found), (detections, worked_s) in zip(batch, answers, strict=True):
                self._metrics.stage_seconds.labels("detector").observe(worked_s)
                found.set_result(detections)
        finally:
            self._metrics.queued.labels("looks").dec(len(batch))

    async def _call(self, role: Role, method: str, *arguments: object) -> Any:
        timeout_s = self._settings.model_timeout_s
        try:
            return await self._cluster.call_model(role, method, *arguments, timeout_s=timeout_s)
        except Exception:
            self._metrics.errors.labels(role).inc()
            raise
