"""One gateway's attempt at one job."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from threading import Event

from facesr.core.errors import NothingReadError, OutputError, UnavailableError
from facesr.core.settings import Options
from facesr.serve.context import SCRATCH, STORE, Context
from facesr.serve.disks import is_disk_full
from facesr.serve.jobs.heartbeat import heartbeat
from facesr.serve.jobs.publisher import ResultPublisher
from facesr.serve.jobs.records import Attempt, JobSpec, Outcome
from facesr.serve.jobs.repository import StoredJob, now
from facesr.serve.jobs.work import restore_received
from facesr.serve.received import Received
from facesr.video.source import Progress

_log = logging.getLogger(__name__)


class JobAttempt:
    """Runs the pipeline, the uploads and the heartbeat on a thread each, and watches for a reason to stop."""

    def __init__(
        self,
        context: Context,
        job: StoredJob,
        spec: JobSpec,
        number: int,
        record: Attempt,
        *,
        max_interval_s: float = 1,
    ) -> None:
        """Heartbeats, uploads and checks come every `max_interval_s`, and at least four times a lease."""
        self._context, self._job, self._spec = context, job, spec
        self._number, self._record = number, record
        self._interval_s = min(max_interval_s, context.settings.lease_s / 4)
        self._stop = Event()

    def run(self) -> None:
        """End the job, or release it for another attempt."""
        job = self._job
        with heartbeat(job, self._number, self._record, self._interval_s):
            outcome = self._outcome()
            ended = outcome and self._until_stored(lambda: job.end(outcome), self._should_stop)
        if outcome and ended:
            self._context.metrics.jobs.labels(outcome.state).inc()
        else:
            # An attempt that is not marked as released counts as a crash, so this must be stored too.
            self._record.released = True
            self._until_stored(lambda: job.renew(self._number, self._record), self._should_stop)
            job.tidy()
        # The heartbeat may have written to a job that was deleted just as it ended.
        if not job.spec():
            job.delete()

    def _outcome(self) -> Outcome | None:
        """Return how the job ends, or None if it is to be released."""
        try:
            with self._context.temporary_folder() as scratch:
                return self._supervise(Path(scratch))
        except Exception as error:
            if is_disk_full(error):
                self._record.disk_full = True
                self._context.disks.report_shortage(SCRATCH)
            elif isinstance(error, UnavailableError):
                _log.warning("job %s will be tried again: %s", self._job.id, error)
            elif not self._stop.is_set():
                return self._failure(error)
        return None

    def _failure(self, error: Exception) -> Outcome:
        _log.error("job %s failed", self._job.id, exc_info=error)
        self._context.metrics.errors.labels("job").inc()
        cannot_write = isinstance(error, OutputError | OSError)
        cause = "cannot write to its disk" if cannot_write else "failed; its log has the cause"
        return Outcome(state="failed", ended=now(), errors=[f"the server {cause}"])

    def _supervise(self, scratch: Path) -> Outcome | None:
        out, finished = scratch / "result", Event()
        publisher = ResultPublisher(self._job, self._number, out)

        def keep_publishing() -> None:
            while not finished.wait(self._interval_s):
                self._until_stored(publisher.publish_pending, finished.is_set)

        with ThreadPoolExecutor(2, "job") as threads:
            publishing = threads.submit(keep_publishing)
            working = threads.submit(self._work, Received(scratch), out, publisher)
            working.add_done_callback(lambda _: finished.set())
            while wait([working], self._interval_s).not_done:
                if self._should_stop():
                    self._stop.set()
        publishing.result()
        return working.result()

    def _work(self, received: Received, out: Path, publisher: ResultPublisher) -> Outcome | None:
        """Run the pipeline and store its result. Return None if the attempt was stopped."""
        context, spec, stop = self._context, self._spec, self._stop
        settings = context.settings.with_options(Options.of(**spec.options))
        for number, upload in enumerate(spec.files):
            self._job.store.fetch(self._job.path(f"inputs/{number}"), received.add(upload.name), stop.is_set)
        if stop.is_set():
            return None
        try:
            manifest = restore_received(
                context, received, spec.sequence, settings, out, stop, self._set_progress, publisher.add
            )
        except NothingReadError as error:
            return None if stop.is_set() else Outcome(state="failed", ended=now(), errors=error.causes)
        if not stop.is_set():
            self._until_stored(lambda: publisher.publish_result(manifest), stop.is_set)
        if stop.is_set():
            return None
        errors = [failure.error for failure in manifest.failures]
        return Outcome(
            state="done", ended=now(), attempt=self._number, faces=len(manifest.faces), errors=errors
        )

    def _set_progress(self, progress: Progress) -> None:
        self._record.progress = progress

    def _should_stop(self) -> bool:
        """Return True if the gateway is stopping, or the job has ended, been deleted or been taken over."""
        job = self._job
        with suppress(UnavailableError):
            return self._context.stopping or bool(
                job.outcome() or not job.spec() or job.attempt(self._number + 1)
            )
        return False

    def _until_stored[Result](
        self, write: Callable[[], Result], give_up: Callable[[], bool]
    ) -> Result | None:
        """Repeat a write while the store is full or down, so that finished work is not thrown away."""
        is_logged = False
        while True:
            try:
                return write()
            except UnavailableError as error:
                if is_disk_full(error):
                    self._context.disks.report_shortage(STORE)
                if not is_logged:
                    _log.warning("job %s is waiting: %s", self._job.id, error)
                    self._context.metrics.errors.labels("store").inc()
                    is_logged = True
            if give_up():
                return None
            time.sleep(self._interval_s)
