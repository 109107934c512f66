"""One gateway's try at one job."""

import logging
from collections import deque
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from facesr.cases.manifest import FaceRecord
from facesr.core.errors import NothingReadError, OutputError, UnavailableError
from facesr.core.settings import Options
from facesr.serve.context import Context
from facesr.serve.jobs.records import Attempt, JobSpec, Outcome
from facesr.serve.jobs.repository import StoredJob, now
from facesr.serve.jobs.work import restore_received
from facesr.serve.received import Received
from facesr.video.source import Progress

_BEAT_S = 1.0
_COPIES_AT_ONCE = 8
_SHOWN_AT_ONCE = 32


class Attempting:
    def __init__(self, context: Context, job: StoredJob, order: JobSpec, number: int, claim: Attempt) -> None:
        self._context, self._job, self._order, self._number = context, job, order, number
        self._claim, self._stop = claim, Event()
        self._found: deque[FaceRecord] = deque()
        self._kept: set[Path] = set()
        self._batches = 0

    def run(self) -> None:
        """End the job, or give it back for another try."""
        job, outcome = self._job, None
        with TemporaryDirectory(prefix="facesr-") as scratch, ThreadPoolExecutor(1, "job") as thread:
            self._scratch, self._out = Path(scratch), Path(scratch) / "result"
            working = thread.submit(self._work)
            while wait([working], min(_BEAT_S, self._context.settings.lease_s / 4)).not_done:
                with suppress(UnavailableError, OSError):
                    self._beat()
        try:
            outcome = working.result()
        except UnavailableError as error:
            logging.getLogger(__name__).warning("job %s will be tried again: %s", job.id, error)
        except Exception as error:
            logging.getLogger(__name__).exception("job %s failed", job.id)
            self._context.metrics.errors.labels("job").inc()
            full = isinstance(error, OutputError | OSError)
            cause = (
                "the server cannot write to its disk" if full else "the server failed; its log has the cause"
            )
            outcome = Outcome(state="failed", ended=now(), errors=[cause])

        if outcome and job.end(outcome):
            self._context.metrics.jobs.labels(outcome.state).inc()
        else:
            job.store.remove(job.path(f"results/{self._number}"))
            job.renew(self._number, self._claim.model_copy(update={"released": True}))
        # If it was deleted meanwhile, so is all that was written since.
        if not job.order():
            job.delete()

    def _beat(self) -> None:
        if self._context.stopping or self._job.outcome() or not self._job.order():
            self._stop.set()
        else:
            self._claim.beat += 1
            self._job.renew(self._number, self._claim)
            self._show_found()

    def _show_found(self) -> None:
        """Store the faces so far, for those who watch."""
        if found := [self._found.popleft() for _ in range(min(len(self._found), _SHOWN_AT_ONCE))]:
            self._keep([self._out / path for face in found for path in face.images.paths])
            self._job.add_early_faces(self._number, self._batches, found)
            self._batches += 1

    def _note(self, progress: Progress) -> None:
        self._claim.progress = progress

    def _work(self) -> Outcome | None:
        """None if it was stopped."""
        order = self._order
        settings = self._context.settings.with_options(Options.of(**order.options))
        received = Received(self._scratch)
        self._fetch(received)
        try:
            manifest = restore_received(
                self._context,
                received,
                order.sequence,
                settings,
                self._out,
                self._stop,
                self._note,
                self._found.append,
            )
        except NothingReadError as error:
            return None if self._stop.is_set() else Outcome(state="failed", ended=now(), errors=error.causes)
        if self._stop.is_set():
            return None
        self._keep([path for path in self._out.rglob("*") if path.is_file() and path not in self._kept])
        errors = [failure.error for failure in manifest.failures]
        return Outcome(
            state="done", ended=now(), attempt=self._number, faces=len(manifest.faces), errors=errors
        )

    def _fetch(self, received: Received) -> None:
        for number, upload in enumerate(self._order.files):
            with received.add(upload.name).open("wb") as file:
                for block in self._job.store.blocks(self._job.path(f"inputs/{number}")):
                    if self._stop.is_set():
                        return
                    file.write(block)

    def _keep(self, paths: list[Path]) -> None:
        def copy(path: Path) -> None:
            name = f"results/{self._number}/{path.relative_to(self._out).as_posix()}"
            self._job.store.write(self._job.path(name), path.read_bytes())
            self._kept.add(path)

        with ThreadPoolExecutor(_COPIES_AT_ONCE) as threads:
            list(threads.map(copy, paths))
