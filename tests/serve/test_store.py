"""The job store, on a folder and on a real S3 server."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import batched
from uuid import uuid4

import pytest

from facesr.cases.folder import read_manifest
from facesr.core.errors import SettingsError
from facesr.serve.jobs.early_faces import EarlyFaceWriter, read_early_faces
from facesr.serve.jobs.records import Attempt, JobSpec, Outcome
from facesr.serve.jobs.repository import JobRepository, StoredJob, now
from facesr.serve.jobs.store import Store
from footage import STORED


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    if request.param == "folder":
        return Store(str(tmp_path / "a [b] *"))
    request.getfixturevalue("s3")
    return Store(f"s3://cases/{uuid4().hex}")


def accepted(store, days_ago):
    job = StoredJob(
        store, "ann", f"{int((now() - timedelta(days_ago)).timestamp() * 1000):012x}{uuid4().hex[:16]}"
    )
    job.accept(JobSpec(created=job.upload_started, files=[], sequence=False, options={}))
    return job


def test_of_many_runners_one_gets_a_job_and_one_ends_it(store):
    job = accepted(store, 0)

    with ThreadPoolExecutor(8) as threads:
        claims = list(threads.map(lambda n: job.claim(0, Attempt(runner=str(n))), range(8)))
        ends = list(threads.map(lambda n: job.end(Outcome(state="done", ended=now(), attempt=n)), range(8)))

    assert sum(claims) == sum(ends) == 1
    assert job.attempts()[0].runner == str(claims.index(True))
    assert job.outcome().attempt == ends.index(True)


def test_only_what_is_past_its_time_is_deleted(store):
    repository = JobRepository(store, timedelta(7))
    expired, ended_lately, waiting, abandoned, uploading = (accepted(store, days) for days in (9, 9, 9, 2, 0))
    expired.end(Outcome(state="done", ended=now() - timedelta(8)))
    ended_lately.end(Outcome(state="done", ended=now() - timedelta(6)))
    for job in (abandoned, uploading):
        store.write(job.path("inputs/0"), b"footage")
        store.remove(job.path("job.json"))

    repository.sweep()

    assert {job for job in repository.owned_by("ann") if job.spec()} == {ended_lately, waiting}
    assert (abandoned.store.read(abandoned.path("inputs/0")), expired.outcome()) == (None, None)
    assert store.read(uploading.path("inputs/0"))
    assert set(repository.queue()) == {waiting, uploading}


def test_a_large_file_comes_back_whole(store):
    blocks = [bytes([number]) * 2**20 for number in range(20)]

    with store.writing("inputs/0") as file:
        for block in blocks:
            file.write(block)

    assert b"".join(store.blocks("inputs/0")) == b"".join(blocks)


@pytest.mark.parametrize("existed", [False, True])
def test_the_folder_is_private(tmp_path, existed):
    folder = tmp_path / "store"
    if existed:
        folder.mkdir()
        folder.chmod(0o777)

    Store(str(folder)).check()

    assert folder.stat().st_mode & 0o777 == 0o700


def test_a_store_that_cannot_be_private_is_refused(tmp_path):
    tmp_path.chmod(0o1777)

    with pytest.raises(SettingsError, match="a folder of its own"):
        Store(str(tmp_path))
    with pytest.raises(SettingsError):
        Store("memory://jobs")

    assert tmp_path.stat().st_mode & 0o7777 == 0o1777


def test_two_attempts_at_once_list_each_face_once(store):
    job = accepted(store, 0)
    face = read_manifest(STORED / "0.3.0" / "case").faces[0]
    faces = [face.model_copy(update={"id": f"1-{number:03d}"}) for number in range(24)]

    def attempt(batch_size):
        writer = EarlyFaceWriter(job)
        for batch in batched(faces, batch_size, strict=True):
            writer.append(list(batch))

    with ThreadPoolExecutor() as threads:
        list(threads.map(attempt, (2, 3)))

    assert read_early_faces(job, 0)[0] == faces
