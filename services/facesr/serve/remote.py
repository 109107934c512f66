"""A gateway's way to the detector and the restorer, which batches its cameras' looks."""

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
from facesr.models.catalogue import Role
from facesr.serve.cluster import Cluster
from facesr.serve.metrics import Metrics
from facesr.serve.replicas import DetectionRequest, Enlarged

_ROLES: tuple[Role, ...] = ("detector", "restorer")
_GATHER_S = 0.1
"""A call costs about as much as a look, so a camera that is on time waits this long for company."""
_MAX_BATCH = 16
_CALL_S = 120
_CHECK_S = 5


class RemoteEngine:
    """Made on the event loop. What is not `async` is for other threads."""

    def __init__(self, cluster: Cluster, metrics: Metrics) -> None:
        self._cluster, self._metrics = cluster, metrics
        self._loop = asyncio.get_running_loop()
        self._batch: list[tuple[DetectionRequest, Future[Detections]]] = []
        self._timer: asyncio.TimerHandle | None = None
        self._calls: set[asyncio.Task[None]] = set()
        self._models: dict[Role, ModelRecord] = {}
        self.fault: str | None = "the models are loading"
        """Why work would fail, as of the last `check`."""

    async def check(self) -> None:
        faults = []
        for role in _ROLES:
            try:
                answer = await self._call(role, "describe", limit_s=_CHECK_S)
            except UnavailableError as error:
                answer = str(error)
            self._metrics.model_up.labels(role).set(isinstance(answer, ModelRecord))
            if isinstance(answer, ModelRecord):
                self._models[role] = answer
            else:
                faults.append(answer)
        self.fault = faults[0] if faults else None

    def models(self) -> list[ModelRecord]:
        return [self._models[role] for role in _ROLES]

    def detect(self, regions: Sequence[Region], min_score: float, can_wait: bool = False) -> Detections:
        if not regions:
            return Detections.empty()
        found: Future[Detections] = Future()
        with self._metrics.stage_seconds.labels("detect").time():
            self._loop.call_soon_threadsafe(
                self._enqueue, DetectionRequest(regions, min_score), found, can_wait
            )
            return found.result()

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

    def _enqueue(self, look: DetectionRequest, found: Future[Detections], can_wait: bool) -> None:
        self._metrics.queued.labels("looks").inc()
        if look.is_large:
            self._start([(look, found)])
            return
        self._batch.append((look, found))
        if not can_wait or len(self._batch) == _MAX_BATCH:
            self._flush()
        elif not self._timer:
            self._timer = self._loop.call_later(_GATHER_S, self._flush)

    def _flush(self) -> None:
        if self._timer:
            self._timer.cancel()
        batch, self._batch, self._timer = self._batch, [], None
        self._start(batch)

    def _start(self, batch: list[tuple[DetectionRequest, Future[Detections]]]) -> None:
        call = self._loop.create_task(self._search(batch))
        self._calls.add(call)
        call.add_done_callback(self._calls.discard)

    async def _search(self, batch: list[tuple[DetectionRequest, Future[Detections]]]) -> None:
        self._metrics.batch_size.observe(len(batch))
        try:
            answers = await self._call("detector", "search", [look for look, _ in batch])
        except Exception as error:
            for _, found in batch:
                found.set_exception(error)
        else:
            for (_, found), (detections, worked_s) in zip(batch, answers, strict=True):
                self._metrics.stage_seconds.labels("detector").observe(worked_s)
                found.set_result(detections)
        finally:
            self._metrics.queued.labels("looks").dec(len(batch))

    async def _call(self, role: Role, method: str, *arguments: object, limit_s: float = _CALL_S) -> Any:
        try:
            return await self._cluster.call_model(role, method, *arguments, timeout_s=limit_s)
        except Exception:
            self._metrics.errors.labels(role).inc()
            raise
