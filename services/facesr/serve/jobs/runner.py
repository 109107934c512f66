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
from facesr.serve.context import STORE, Context
from facesr.serve.disks import is_disk_full
from facesr.serve.jobs.attempt import JobAttempt
from facesr.serve.jobs.records import Attempt, Outcome
from facesr.serve.jobs.repository import JobRepository, StoredJob, now


class JobRunner:
    def __init__(
        self, context: Context, repository: JobRepository, *, sweep_interval_s: float = 3600
    ) -> None:
        """Expired jobs are deleted at the start, and then at least every `sweep_interval_s`."""
        self._context, self._settings, self._repository = context, context.settings, repository
        self._sweep_interval_s = min(sweep_interval_s, self._settings.retention_days * 86400 / 4)
        self._workers = ThreadPoolExecutor(max(self._settings.jobs_at_once, 1), "attempt")
        self._running: dict[str, Future[None]] = {}
        self._heartbeats: dict[str, tuple[Attempt, float]] = {}
        """The last heartbeat of each job that runs elsewhere, and when it was first seen on our own clock."""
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
        """Wait until every running job is released. The context must be stopping."""
        self.wake()
        self._polling.join()
        self._workers.shutdown()

    def _poll(self) -> None:
        while not self._context.stopping:
            self._wake.clear()
            self._logging_errors(self._take_jobs)
            self._wake.wait(self._settings.poll_s)

    def _sweep(self) -> None:
        while not self._context.stopping:
            self._logging_errors(self._repository.sweep)
            time.sleep(self._sweep_interval_s)

    def _logging_errors(self, work: Callable[[], object]) -> None:
        try:
            work()
        except Exception as error:
            is_store_fault = isinstance(error, UnavailableError)
            logging.getLogger(__name__).warning("%s", error, exc_info=not is_store_fault)
            self._context.metrics.errors.labels("store" if is_store_fault else "job").inc()
            if is_disk_full(error):
                with suppress(OSError):
                    self._context.disks.report_shortage(STORE)

    def _take_jobs(self) -> None:
        queue = self._repository.queue()
        self.queued = len(queue)
        self._running = {job_id: work for job_id, work in self._running.items() if not work.done()}
        # Nobody can write a heartbeat to a full disk, so every lease starts again once there is room.
        watched = [] if self._context.disks.fault else queue
        self._heartbeats = {job.id: self._heartbeats[job.id] for job in watched if job.id in self._heartbeats}
        for job in queue:
            if len(self._running) >= self._settings.jobs_at_once or self._context.fault:
                return
            if job.id not in self._running:
                self._logging_errors(partial(self._take, job))

    def _take(self, job: StoredJob) -> None:
        if not (spec := job.spec()):
            return
        if job.outcome():
            job.tidy()
            return
        number = job.attempt_count()
        if (latest := job.attempt(number - 1)) and self._is_alive(job, latest):
            return
        counted = [attempt for attempt in job.attempts() if not attempt.disk_full]
        crashes = sum(not attempt.released for attempt in counted)
        if crashes >= self._settings.max_job_crashes or len(counted) >= self._settings.max_job_attempts:
            cause = f"the service failed during each of {len(counted)} tries; a file may be the cause"
            ended = job.end(Outcome(state="failed", ended=now(), errors=[cause]))
            self._context.metrics.jobs.labels("failed").inc(ended)
        elif job.claim(number, record := Attempt(runner=uuid4().hex)):
            attempt = JobAttempt(self._context, job, spec, number, record)
            self._running[job.id] = self._workers.submit(self._run, attempt, job)
            self._running[job.id].add_done_callback(lambda _: self.wake())

    def _run(self, attempt: JobAttempt, job: StoredJob) -> None:
        self._logging_errors(attempt.run)
        with suppress(UnavailableError):
            if job.spec() and not job.outcome() and not self._context.stopping:
                # Whatever made the attempt fail needs one readiness check to show as a fault.
                time.sleep(self._settings.poll_s)

    def _is_alive(self, job: StoredJob, latest: Attempt) -> bool:
        """Return True if the attempt's heartbeat has changed within the lease."""
        if job.id not in self._heartbeats or self._heartbeats[job.id][0] != latest:
            self._heartbeats[job.id] = latest, time.monotonic()
        silent_s = time.monotonic() - self._heartbeats[job.id][1]
        return not latest.released and silent_s < self._settings.lease_s
