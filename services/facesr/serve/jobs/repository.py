"""The layout of jobs in the store. No gateway keeps anything of a job that is not here.

queue/ID.OWNER                   until the job ends
jobs/OWNER/ID/job.json
              inputs/N
              attempts/N.json
              results/N/         a result folder, and in early/ the faces as they were found
              revisions/ID.json  a face that was added by choice; its pictures join the result
              outcome.json
"""

import re
import secrets
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from pydantic import BaseModel, TypeAdapter

from facesr.cases.manifest import FaceRecord
from facesr.core.errors import ConflictError, NotFoundError
from facesr.serve.jobs.records import Attempt, Job, JobSpec, Outcome
from facesr.serve.jobs.store import Store

_FACES = TypeAdapter(list[FaceRecord])
_ID = re.compile(r"[0-9a-f]{28}")
_ABANDONED = timedelta(days=1)
"""An upload that began this long ago and never became a job."""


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
    def ticket(self) -> str:
        return f"queue/{self.id}.{self.owner}"

    @property
    def begun(self) -> datetime:
        return datetime.fromtimestamp(int(self.id[:12], 16) / 1000, UTC)

    def accept(self, order: JobSpec) -> None:
        # In this order, a crash cannot leave a job that no runner would find.
        self.store.write(self.ticket, b"")
        self.store.write(self.path("job.json"), order.model_dump_json().encode())

    def order(self) -> JobSpec | None:
        return self._read("job.json", JobSpec)

    def outcome(self) -> Outcome | None:
        return self._read("outcome.json", Outcome)

    def attempts(self) -> list[Attempt]:
        count = len(self.store.names(self.path("attempts")))
        return [found for n in range(count) if (found := self._read(f"attempts/{n}.json", Attempt))]

    def claim(self, number: int, attempt: Attempt) -> bool:
        return self.store.create(self.path(f"attempts/{number}.json"), attempt.model_dump_json().encode())

    def renew(self, number: int, attempt: Attempt) -> None:
        self.store.write(self.path(f"attempts/{number}.json"), attempt.model_dump_json().encode())

    def end(self, outcome: Outcome) -> bool:
        """False if the job had ended already."""
        is_first = self.store.create(self.path("outcome.json"), outcome.model_dump_json().encode())
        self.store.remove(self.ticket)
        return is_first

    def delete(self) -> None:
        for path in (self.path("job.json"), self.ticket, self.path()):
            self.store.remove(path)

    def result_folder(self) -> str:
        outcome = self.outcome()
        if not outcome or outcome.state != "done":
            raise ConflictError(
                f"the job {f'is {outcome.state}' if outcome else 'has not ended'}; it has no result"
            )
        return self.path(f"results/{outcome.attempt}")

    def current_folder(self) -> str:
        """The result, or while the job runs, as much of one as there is."""
        if not self.outcome() and (attempts := self.store.names(self.path("attempts"))):
            return self.path(f"results/{len(attempts) - 1}")
        return self.result_folder()

    def add_early_faces(self, attempt: int, batch: int, faces: list[FaceRecord]) -> None:
        self.store.write(self.path(f"results/{attempt}/early/{batch}.json"), _FACES.dump_json(faces))

    def early_faces(self, first_batch: int) -> tuple[list[FaceRecord], int]:
        """The faces in the batches from this one on, and the number of the next."""
        folder, faces, batch = self.current_folder(), list[FaceRecord](), first_batch
        while data := self.store.read(f"{folder}/early/{batch}.json"):
            faces, batch = faces + _FACES.validate_json(data), batch + 1
        return faces, batch

    def _read[Record: BaseModel](self, name: str, kind: type[Record]) -> Record | None:
        data = self.store.read(self.path(name))
        return None if data is None else kind.model_validate_json(data)


class JobRepository:
    def __init__(self, store: Store, retention: timedelta) -> None:
        self._store, self._retention = store, retention

    def new(self, owner: str) -> StoredJob:
        """Ids sort by time."""
        return StoredJob(self._store, owner, f"{time.time_ns() // 10**6:012x}{secrets.token_hex(8)}")

    def find(self, owner: str, job_id: str) -> StoredJob:
        job = StoredJob(self._store, owner, job_id)
        if not _ID.fullmatch(job_id) or not job.order():
            raise NotFoundError("there is no such job")
        return job

    def of(self, owner: str) -> list[StoredJob]:
        """Newest first, with uploads that are not jobs yet."""
        names = reversed(self._store.names(f"jobs/{owner}"))
        return [StoredJob(self._store, owner, name) for name in names if _ID.fullmatch(name)]

    def queue(self) -> list[StoredJob]:
        """Oldest first."""
        tickets = (name.partition(".") for name in self._store.names("queue"))
        return [
            StoredJob(self._store, owner, job_id) for job_id, _, owner in tickets if _ID.fullmatch(job_id)
        ]

    def describe(self, job: StoredJob) -> Job:
        if not (order := job.order()):
            raise NotFoundError("there is no such job")
        shown = Job(id=job.id, state="queued", created=order.created, files=order.files)
        if outcome := job.outcome():
            expires = outcome.ended + self._retention
            return shown.model_copy(update=outcome.model_dump(exclude={"attempt"}) | {"expires": expires})
        attempts = job.attempts()
        if attempts and not attempts[-1].released:
            return shown.model_copy(update={"state": "running", "progress": attempts[-1].progress})
        return shown

    def sweep(self) -> None:
        """Delete what is past its time."""
        for owner in self._store.names("jobs"):
            for job in self.of(owner):
                age = now() - job.begun
                if age > self._retention and (outcome := job.outcome()):
                    if now() > outcome.ended + self._retention:
                        job.delete()
                elif age > _ABANDONED and not job.order():
                    job.delete()
