"""Takes jobs from the store's queue, including those of a gateway that has died."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from threading import Event, Thread
from uuid import uuid4

from facesr.core.errors import UnavailableError
from facesr.serve.context import Context
from facesr.serve.jobs.attempt import Attempting
from facesr.serve.jobs.records import Attempt, Outcome
from facesr.serve.jobs.repository import JobRepository, StoredJob, now

_POLL_S = 2
_SWEEP_S = 3600
_MOST_CRASHES = 3
_MOST_ATTEMPTS = 20


class Runner:
    def __init__(self, context: Context, shelf: JobRepository) -> None:
        self._context, self._shelf = context, shelf
        self._workers = ThreadPoolExecutor(max(context.settings.jobs_at_once, 1), "attempt")
        self._running: dict[str, Future[None]] = {}
        self._heard: dict[str, tuple[Attempt, float]] = {}
        """Of others' jobs: the last sign of life, and when it was first seen. No clocks need agree."""
        self.queued = 0
        context.metrics.jobs_queued.set_function(lambda: self.queued)
        self._wake = Event()
        self._polling = Thread(target=self._poll, name="jobs", daemon=True)

    def start(self) -> None:
        self._polling.start()
        Thread(target=self._sweep, name="retention", daemon=True).start()

    def wake(self) -> None:
        self._wake.set()

    def join(self) -> None:
        """Once the context is stopping, wait until every job is given back."""
        self.wake()
        self._polling.join()
        self._workers.shutdown()

    def _poll(self) -> None:
        while not self._context.stopping:
            self._wake.clear()
            self._logged(self._take_jobs)
            self._wake.wait(_POLL_S)

    def _sweep(self) -> None:
        while not self._context.stopping:
            self._logged(self._shelf.sweep)
            time.sleep(min(_SWEEP_S, self._context.settings.retention_days * 86400 / 4))

    def _logged(self, work: Callable[[], object]) -> None:
        try:
            work()
        except Exception as error:
            known = isinstance(error, UnavailableError)
            logging.getLogger(__name__).warning("%s", error, exc_info=not known)
            self._context.metrics.errors.labels("store" if known else "job").inc()

    def _take_jobs(self) -> None:
        queue = self._shelf.queue()
        self.queued = len(queue)
        self._running = {name: work for name, work in self._running.items() if not work.done()}
        self._heard = {job.id: self._heard[job.id] for job in queue if job.id in self._heard}
        for job in queue:
            if len(self._running) >= self._context.settings.jobs_at_once or self._context.fault:
                return
            if job.id not in self._running:
                self._logged(partial(self._take, job))

    def _take(self, job: StoredJob) -> None:
        if not (order := job.order()):
            return
        if job.outcome():
            job.store.remove(job.ticket)
            return
        attempts = job.attempts()
        if attempts and self._is_alive(job, attempts[-1]):
            return
        if (
            sum(not attempt.released for attempt in attempts) >= _MOST_CRASHES
            or len(attempts) >= _MOST_ATTEMPTS
        ):
            cause = f"the service failed during each of {len(attempts)} tries; a file may be the cause"
            ended = job.end(Outcome(state="failed", ended=now(), errors=[cause]))
            self._context.metrics.jobs.labels("failed").inc(ended)
        elif job.claim(len(attempts), claim := Attempt(runner=uuid4().hex)):
            attempt = Attempting(self._context, job, order, len(attempts), claim)
            self._running[job.id] = self._workers.submit(self._run, attempt, job)
            self._running[job.id].add_done_callback(lambda _: self.wake())

    def _run(self, attempt: Attempting, job: StoredJob) -> None:
        self._logged(attempt.run)
        with suppress(UnavailableError):
            if job.order() and not job.outcome() and not self._context.stopping:
                time.sleep(_POLL_S)  # Time for whatever failed to show as a fault.

    def _is_alive(self, job: StoredJob, last: Attempt) -> bool:
        if job.id not in self._heard or self._heard[job.id][0] != last:
            self._heard[job.id] = last, time.monotonic()
        return (
            not last.released and time.monotonic() - self._heard[job.id][1] < self._context.settings.lease_s
        )
