"""A finished job as an analyst works on it: its manifest with her revisions, and its footage."""

from collections import OrderedDict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Lock, Semaphore
from uuid import uuid4

from facesr.cases.folder import MANIFEST, REPORT, filed, manifest_json
from facesr.cases.manifest import Choice, FaceRecord, Manifest
from facesr.cases.report import render_report
from facesr.cases.revising import free_ids, revised, settings_of, source_for
from facesr.core.errors import BusyError, NotFoundError
from facesr.core.records import SourceRecord
from facesr.serve.context import Context
from facesr.serve.jobs.repository import JobRepository, StoredJob
from facesr.serve.received import frame_order, source_names
from facesr.video.keyframe_index import Keyframe
from facesr.video.replay import Replay


class Case:
    """The stored manifest never changes. Each revision is a file of its own, so two at once lose nothing."""

    def __init__(self, job: StoredJob) -> None:
        self.job, self._folder = job, job.result_folder()
        self.manifest = Manifest.model_validate_json(self._read(f"{self._folder}/{MANIFEST}"))
        names = [name for name in job.store.names(job.path("revisions")) if name.endswith(".json")]
        for name in sorted(names, key=len):
            self.manifest.add_revised(
                FaceRecord.model_validate_json(self._read(job.path(f"revisions/{name}")))
            )

    def files(self, manifest: Manifest) -> Iterator[tuple[str, bytes]]:
        """Yield the files of a result folder for a manifest that has some or all of the case's faces."""
        for path in (path for face in manifest.finds for path in face.images.paths):
            yield path, self._read(f"{self._folder}/{path}")
        yield REPORT, render_report(manifest).encode()
        yield MANIFEST, manifest_json(manifest)

    def claim_id(self) -> str:
        """Reserve the next free id for a revised face."""
        job = self.job
        ids = free_ids(self.manifest)
        return next(new for new in ids if job.store.create(job.path(f"revisions/{new}.claim"), uuid4().bytes))

    def add(self, record: FaceRecord, files: dict[str, bytes]) -> None:
        for path, png in files.items():
            self.job.store.write(f"{self._folder}/{path}", png)
        self.job.store.write(self.job.path(f"revisions/{record.id}.json"), record.model_dump_json().encode())
        # The job may have been deleted meanwhile.
        if not self.job.spec():
            self.job.delete()

    def _read(self, path: str) -> bytes:
        if (data := self.job.store.read(path)) is None:
            raise NotFoundError("the job has been deleted")
        return data


class Cases:
    def __init__(
        self,
        context: Context,
        repository: JobRepository,
        *,
        reads_at_once: int = 4,
        wait_s: float = 10,
        cached_indexes: int = 32,
    ) -> None:
        """Limit the reading of footage.

        At most `reads_at_once` requests decode footage, and another waits `wait_s` for its turn. The
        keyframe indexes of the latest `cached_indexes` sources are kept in memory.
        """
        self._wait_s, self._cached_indexes = wait_s, cached_indexes
        self._context, self._repository = context, repository
        self._reads, self._lock = Semaphore(reads_at_once), Lock()
        self._indexes: OrderedDict[str, list[Keyframe]] = OrderedDict()

    def open(self, owner: str, job_id: str) -> Case:
        return Case(self._repository.find(owner, job_id))

    def revise(self, case: Case, choice: Choice) -> FaceRecord:
        context, manifest = self._context, case.manifest
        context.check_pipeline()
        by = None if context.settings.local_token else case.job.owner
        with self.replay(case, source_for(manifest, choice)) as replay:
            face, revision = revised(manifest, choice, replay, context.engine, settings_of(manifest), by)
        record, files = filed(case.claim_id(), replay.record.name, face)
        record.revision = revision
        case.add(record, files)
        return record

    @contextmanager
    def replay(self, case: Case, source: SourceRecord) -> Iterator[Replay]:
        job, spec = case.job, case.job.spec()
        if not spec:
            raise NotFoundError("the job has been deleted")
        names = [file.name for file in spec.files]
        numbers = frame_order(names) if spec.sequence else [source_names(names).index(source.name)]
        paths, settings = [job.path(f"inputs/{number}") for number in numbers], settings_of(case.manifest)
        if not self._reads.acquire(timeout=self._wait_s):
            raise BusyError("other footage is being read; try again shortly")
        with ExitStack() as stack:
            stack.callback(self._reads.release)
            if source.kind == "video":
                replay = Replay(stack.enter_context(job.store.reading(paths[0])), source, settings)
                replay.keyframes = self._keyframes_of(replay)
            else:
                scratch = Path(stack.enter_context(self._context.temporary_folder()))
                stills = [job.store.fetch(path, scratch / str(index)) for index, path in enumerate(paths)]
                replay = Replay(stills, source, settings)
            yield replay

    def _keyframes_of(self, replay: Replay) -> list[Keyframe]:
        """Return the source's keyframe index. Building one reads the whole file, so it is cached."""
        key = replay.record.model_dump_json()
        if (keyframes := self._indexes.get(key)) is None:
            keyframes = replay.index_keyframes()
        with self._lock:
            self._indexes[key] = keyframes
            self._indexes.move_to_end(key)
            if len(self._indexes) > self._cached_indexes:
                self._indexes.popitem(last=False)
        return keyframes
