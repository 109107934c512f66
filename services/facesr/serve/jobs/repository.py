"""The layout of jobs in the store. No gateway keeps anything about a job that is not here.

queue/ID.OWNER                   the queue entry, which stays until the job ends
jobs/OWNER/ID/job.json
              inputs/N
              attempts/N.json
              early/N.json       batches of faces, in the order in which they were found
              results/N/         the result folder of attempt N
              revisions/ID.json  a face that the analyst added; its pictures join the result
              outcome.json
"""

import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from pydantic import BaseModel

from facesr.core.errors import ConflictError, NotFoundError
from facesr.serve.jobs.records import Attempt, Job, JobSpec, Outcome
from facesr.serve.jobs.store import Store

_ID = re.compile(r"[0-9a-f]{28}")
_UPLOAD_MARKER = ".uploading"


def now() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True)
class StoredJob:
    store: Store
    owner: str
    id: str

    def path(self, name: str = "") -> str:
        return f"jobs/{self.owner}/{self.id}/{name}".rstrip("/")

    @property
    def queue_entry(self) -> str:
        return f"queue/{self.id}.{self.owner}"

    @property
    def upload_started(self) -> datetime:
        return datetime.fromtimestamp(int(self.id[:12], 16) / 1000, UTC)

    @contextmanager
    def uploading(self) -> Iterator[None]:
        """Mark the upload as under way, so that the files of one whose gateway died can be told apart."""
        with self.store.holding(self.path(_UPLOAD_MARKER)):
            yield

    def upload_was_killed(self) -> bool:
        return self.store.is_abandoned(self.path(_UPLOAD_MARKER))

    def accept(self, spec: JobSpec) -> None:
        # In this order, a crash cannot leave a job that no runner would find.
        self.store.write(self.queue_entry, b"")
        self.store.write(self.path("job.json"), spec.model_dump_json().encode())

    def spec(self) -> JobSpec | None:
        """Return None if the job has been deleted, or is still being uploaded."""
        return self._read("job.json", JobSpec)

    def outcome(self) -> Outcome | None:
        return self._read("outcome.json", Outcome)

    def attempt_count(self) -> int:
        return len(self.store.names(self.path("attempts")))

    def attempt(self, number: int) -> Attempt | None:
        return self._read(f"attempts/{number}.json", Attempt)

    def attempts(self) -> list[Attempt]:
        return list(filter(None, map(self.attempt, range(self.attempt_count()))))

    def claim(self, number: int, attempt: Attempt) -> bool:
        """Start the attempt with this number. Return False if another runner has started it."""
        return self.store.create(self.path(f"attempts/{number}.json"), attempt.model_dump_json().encode())

    def renew(self, number: int, attempt: Attempt) -> None:
        self.store.write(self.path(f"attempts/{number}.json"), attempt.model_dump_json().encode())

    def end(self, outcome: Outcome) -> bool:
        """Record the outcome. Return False if the job had ended already."""
        is_first = self.store.create(self.path("outcome.json"), outcome.model_dump_json().encode())
        self.tidy()
        return is_first

    def tidy(self) -> None:
        """Remove what an ended job does not keep, and all that was written since a job was deleted."""
        if not self.spec():
            self.delete()
        elif outcome := self.outcome():
            for name in self.store.names(self.path("results")):
                if name != str(outcome.attempt):
                    self.store.remove(self.path(f"results/{name}"))
            if outcome.state != "done":
                self.store.remove(self.path("early"))
            self.store.remove(self.queue_entry)

    def delete(self) -> None:
        for path in (self.path("job.json"), self.queue_entry, self.path()):
            self.store.remove(path)

    def result_folder(self) -> str:
        outcome = self.outcome()
        if not outcome or outcome.state != "done":
            raise ConflictError(
                f"the job {f'is {outcome.state}' if outcome else 'has not ended'}; it has no result"
            )
        return self.path(f"results/{outcome.attempt}")

    def picture(self, path: str) -> bytes | None:
        """Read a picture of the result or, until the job ends, of whichever attempt found the face."""
        if not self.outcome():
            for number in reversed(range(self.attempt_count())):
                if png := self.store.read(self.path(f"results/{number}/{path}")):
                    return png
        # The job may have ended meanwhile, and then only its result is left.
        return self.store.read(f"{self.result_folder()}/{path}") if self.outcome() else None

    def _read[Record: BaseModel](self, name: str, kind: type[Record]) -> Record | None:
        data = self.store.read(self.path(name))
        return None if data is None else kind.model_validate_json(data)


class JobRepository:
    def __init__(
        self, store: Store, retention: timedelta, *, upload_retention: timedelta = timedelta(days=1)
    ) -> None:
        """An upload that has not become a job after `upload_retention` is deleted."""
        self._store, self._retention, self._upload_retention = store, retention, upload_retention

    def new(self, owner: str) -> StoredJob:
        """Return a job with a new id. Ids sort by time."""
        return StoredJob(self._store, owner, f"{time.time_ns() // 10**6:012x}{secrets.token_hex(8)}")

    def find(self, owner: str, job_id: str) -> StoredJob:
        job = StoredJob(self._store, owner, job_id)
        if not _ID.fullmatch(job_id) or not job.spec():
            raise NotFoundError("there is no such job")
        return job

    def owned_by(self, owner: str) -> list[StoredJob]:
        """Return the owner's jobs, newest first, including uploads that are not jobs yet."""
        names = reversed(self._store.names(f"jobs/{owner}"))
        return [StoredJob(self._store, owner, name) for name in names if _ID.fullmatch(name)]

    def queue(self) -> list[StoredJob]:
        """Return the jobs that have not ended, oldest first."""
        entries = (name.partition(".") for name in self._store.names("queue"))
        return [
            StoredJob(self._store, owner, job_id) for job_id, _, owner in entries if _ID.fullmatch(job_id)
        ]

    def describe(self, job: StoredJob, fault: str | None = None) -> Job:
        """Return the job as the API shows it. `fault` says why the service is not ready, if it is not."""
        if not (spec := job.spec()):
            raise NotFoundError("there is no such job")
        shown = Job(id=job.id, state="queued", created=spec.created, files=spec.files)
        if outcome := job.outcome():
            expires = outcome.ended + self._retention
            return shown.model_copy(update=outcome.model_dump(exclude={"attempt"}) | {"expires": expires})
        shown.waiting = fault
        if (latest := job.attempt(job.attempt_count() - 1)) and not latest.released:
            shown.state, shown.progress = "running", latest.progress
        return shown

    def sweep(self) -> None:
        """Delete the jobs that have expired, and the uploads that will never become jobs."""
        for owner in self._store.names("jobs"):
            for job in self.owned_by(owner):
                age = now() - job.upload_started
                if age > self._retention and (outcome := job.outcome()):
                    if now() > outcome.ended + self._retention:
                        job.delete()
                elif (age > self._upload_retention or job.upload_was_killed()) and not job.spec():
                    job.delete()
