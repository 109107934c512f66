"""Parts die, and the service stops and starts, while footage and jobs are under way."""

import json
import os
import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event

import av
import grpc
import psutil
import pytest
from calls import download, ending, finals, packet_requests, pushed, raw_call, result_in, upload_connection

import facesr
from facesr.client import stream
from facesr.core.records import Face
from footage import write_video
from loadtest.cameras import Clip
from loadtest.faults import job_in, submit
from loadtest.processes import FACESR, family, free_port, is_alive, kill_all, running, wait_for
from loadtest.service import serving


@pytest.fixture(scope="module")
def fragile(tmp_path_factory):
    """A service whose store and temporary folder are on small disks of their own, where that is allowed."""
    folder = tmp_path_factory.mktemp("fragile")
    mounts = 'for disk in store tmp; do mount -t tmpfs -o size=40m,mode=700 disk $disk; done; exec "$@"'
    before = ["unshare", "--map-root-user", "--mount", "sh", "-ec", mounts, "sh"]
    for disk in ("store", "tmp"):
        (folder / disk).mkdir()
    if not shutil.which("unshare") or subprocess.run([*before, "true"], cwd=folder).returncode:
        before = []
    with serving(folder, before=before, environment={"TMPDIR": str(folder / "tmp")}, lease_s=3) as service:
        yield service


def seen_by(service, name):
    """Return the way to one of the service's folders, through its own mounts."""
    return Path(f"/proc/{service.process.pid}/root{service.log.parent / name}")


def job_folder(service, job):
    return seen_by(service, "store") / "jobs" / "local" / job.rpartition("/")[2]


@contextmanager
def filled(disk):
    if shutil.disk_usage(disk).total > 50 * 2**20:
        pytest.skip("needs permission to mount a small disk")
    try:
        with (disk / "filler").open("wb", buffering=0) as filler, suppress(OSError):
            for _ in range(60):
                filler.write(bytes(2**20))
        yield
    finally:
        (disk / "filler").unlink()


@contextmanager
def unfinished_upload(service, path):
    """Send the first 2 MB of an upload, and keep the connection open."""
    with upload_connection(service, path, 10**7) as connection:
        connection.sendall(bytes(2**21))
        yield


@contextmanager
def starting(folder, environment):
    """Run `facesr serve` without waiting for it. Yield the process and its log."""
    folder.mkdir(exist_ok=True)
    log = folder / f"serve-{(port := free_port())}.log"
    command = [*FACESR, "serve", "--store", "store", "--http-port", port, "--grpc-port", free_port()]
    with running(command, log, os.environ | environment) as process:
        yield process, log


@pytest.fixture(scope="module")
def parade(tmp_path_factory, hall):
    """A video in which 12 people pass one by one, and the folder that `facesr restore` makes of it."""
    folder = tmp_path_factory.mktemp("parade")
    with av.open(hall) as container:
        frames = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    video = write_video(folder / "parade.mp4", frames * 6, preset="ultrafast")
    assert len(facesr.restore(video, folder / "case").faces) == 12
    return video, folder / "case"


@pytest.fixture(scope="module")
def long_run(tmp_path_factory, walk):
    """A video that takes some seconds, and the folder that `facesr restore` makes of it."""
    folder = tmp_path_factory.mktemp("long")
    video = write_video(folder / "long.mp4", walk * 16, preset="ultrafast")
    facesr.restore(video, folder / "case")
    return video, folder / "case"


@pytest.mark.parametrize("part", ["detector", "restorer", "gateway"])
def test_nothing_is_lost_when_a_part_dies(tmp_path, fragile, hall, long_run, part):
    fragile.wait_until_ready()
    clip, (video, expected), stop = Clip(hall), long_run, Event()
    feed, faces_before = clip.feed("door"), fragile.metric("faces_total", origin="live")

    def play():
        for number in range(len(clip.packets)):
            clip.push(feed, number)
            # The second person is in view, and has no still yet, when the part dies.
            stop.wait(90 if number == 115 else 0.02)
        feed.close()

    with ThreadPoolExecutor() as threads:
        threads.submit(play)
        live = threads.submit(list, fragile.client().stream(feed))
        try:
            wait_for(
                lambda: (
                    fragile.metric("faces_total", origin="live") > faces_before and fragile.metric("tracks")
                ),
                "a track",
            )
            job = submit(fragile, video)
            file = threads.submit(stream, video, tmp_path / "streamed", fragile.client())
            job_in(fragile, job, "running")
            wait_for(lambda: fragile.metric("cameras", origin="file"), "the file")
            fragile.kill(part)
        finally:
            stop.set()

    faces = {event.number: event.details for event in live.result() if isinstance(event, Face)}
    assert {face.anchor // 100 for face in faces.values()} == {0, 1}
    assert file.result().failures == []
    assert result_in(tmp_path / "streamed") == result_in(expected)
    assert job_in(fragile, job, "done", "failed")["state"] == "done"
    assert result_in(download(fragile, job, tmp_path / "job")) == result_in(expected)


def test_a_client_that_pages_through_a_takeover_sees_each_face_once(fragile, parade):
    fragile.wait_until_ready()
    video, expected = parade
    job, seen, cursor = submit(fragile, video), [], 0
    # With a folder in its report's place, the first attempt cannot finish before its gateway dies.
    (job_folder(fragile, job) / "results" / "0" / "report.html").mkdir(parents=True)

    def next_page():
        nonlocal cursor
        page = fragile.http.get(f"{job}/faces", params={"after": cursor}).raise_for_status().json()
        seen.extend(page["faces"])
        cursor = page["next"]
        return seen

    wait_for(next_page, "a first face", 180)
    with unfinished_upload(fragile, "/v1/jobs"):
        (scratch,) = seen_by(fragile, "tmp").glob("*/facesr-*")
        upload = wait_for(
            lambda: next(seen_by(fragile, "store").glob("jobs/*/*/.uploading"), None), "the upload"
        )
        fragile.kill("gateway")
    fragile.wait_until_ready()
    while fragile.http.get(job).json()["state"] != "done":
        for face in next_page():
            assert fragile.http.get(f"{job}/{face['images']['fused']}").is_success
        time.sleep(0.2)
    next_page()

    assert sorted(seen, key=lambda face: face["id"]) == result_in(expected)[1]["faces"]
    wait_for(lambda: not (job_folder(fragile, job) / "results" / "0").exists(), "the first attempt to go")
    assert not scratch.exists()
    assert not upload.parent.exists()


def test_the_heartbeat_goes_on_while_uploads_hang(tmp_path, fragile, parade, hall, expected):
    fragile.wait_until_ready()
    ahead, job = submit(fragile, parade[0]), submit(fragile, hall)
    # An attempt reads this file whenever it publishes faces. As a named pipe, it makes that hang.
    pipe = job_folder(fragile, job) / "early" / "0.json"
    pipe.parent.mkdir()
    os.mkfifo(pipe)
    fragile.http.delete(ahead)

    def heartbeats():
        return json.loads((job_folder(fragile, job) / "attempts" / "0.json").read_text())["beat"]

    try:
        job_in(fragile, job, "running")
        wait_for(lambda: list(seen_by(fragile, "tmp").rglob("result/faces/*.png")), "a face", 180)
        before = heartbeats()
        wait_for(lambda: heartbeats() > before + 5, "a lease's worth of heartbeats")
        assert fragile.http.get(job).json()["state"] == "running"
    finally:
        descriptor = os.open(pipe, os.O_RDWR)
        pipe.unlink()
        os.close(descriptor)

    job_in(fragile, job, "done")
    assert result_in(download(fragile, job, tmp_path)) == result_in(expected)


@pytest.mark.parametrize(("disk", "name"), [("store", "job store"), ("tmp", "temporary folder")])
def test_jobs_wait_while_a_disk_is_full(tmp_path, fragile, parade, clip, disk, name):
    fragile.wait_until_ready()
    video, expected = parade
    active, queued = submit(fragile, video), submit(fragile, clip)
    job_in(fragile, active, "running")
    store_errors = fragile.metric("errors_total", where="store")

    def has_met_the_full_disk():
        if disk == "store":
            return fragile.metric("errors_total", where="store") > store_errors
        return fragile.http.get(active).json()["state"] == "queued"

    with filled(seen_by(fragile, disk)):
        wait_for(has_met_the_full_disk, "the job to meet the full disk", 180)
        wait_for(lambda: f"the disk of the {name} is full" in fragile.readiness(), "the fault")
        assert fragile.http.get("/readyz").status_code == 503
        assert fragile.metric("ready") == 0
        route = "/v1/jobs" if disk == "store" else "/v1/restore"
        refused = fragile.http.post(route, files={"files": bytes(5 * 10**6)})
        assert (refused.status_code, "disk is full" in refused.json()["detail"]) == (503, True)
        # A live camera needs no disk.
        feed = pushed(Clip(clip))
        feed.close()
        assert len(finals(fragile.client().stream(feed))) == 1
        waiting = [fragile.http.get(job).json() for job in (active, queued)]
        assert [(job["ended"], name in job["waiting"]) for job in waiting] == [(None, True)] * 2

    assert [job_in(fragile, job, "done", "failed")["faces"] for job in (active, queued)] == [12, 1]
    assert result_in(download(fragile, active, tmp_path)) == result_in(expected)
    assert fragile.readiness() == "ready"


def test_the_next_start_removes_a_killed_servers_footage_and_no_live_one_s(tmp_path):
    (temporary := tmp_path / "tmp").mkdir()
    environment = {"TMPDIR": str(temporary)}

    def start_and_time_out():
        with starting(tmp_path / "next", environment | {"FACESR_START_TIMEOUT_S": "1"}) as (process, log):
            assert process.wait(180) == 1
        (line,) = log.read_text().splitlines()
        assert "Ray did not start within 1 s" in line
        assert "raise FACESR_START_TIMEOUT_S" in line

    with (
        serving(tmp_path, environment=environment, idle_s=600) as service,
        unfinished_upload(service, "/v1/restore"),
    ):
        footage = wait_for(lambda: next(temporary.rglob("000000"), None), "the upload")
        start_and_time_out()
        assert footage.exists()
        kill_all(service.processes())
    assert footage.exists()

    start_and_time_out()

    assert list(temporary.iterdir()) == []


def test_when_ray_hangs_at_its_start_one_line_says_what_to_do(tmp_path):
    def named(process):
        with suppress(psutil.Error):
            return process.name()

    with starting(tmp_path, {}) as (process, log):
        raylet = wait_for(
            lambda: next((it for it in family(process) if named(it) == "raylet"), None), "Ray", 180
        )
        raylet.suspend()
        started = family(process)
        assert process.wait(300) == 1

    (line,) = log.read_text().splitlines()
    assert "Ray did not start in time" in line
    assert "stop other work and try again" in line
    wait_for(lambda: not any(map(is_alive, started)), "Ray's processes to end")


def test_sigterm_flushes_tracks_and_a_job_outlives_it_and_nothing_calls_out(
    tmp_path, clip, long_run, program
):
    video, expected = long_run
    with serving(tmp_path, idle_s=120) as service:
        with raw_call(service, packet_requests(Clip(clip), live=True), hold=True) as call:
            next(reply for reply in call if reply.HasField("track"))
            jobs = [submit(service, video) for _ in range(2)]
            job_in(service, jobs[0], "running")
            processes = service.processes()
            service.process.terminate()
            replies = ending(call)
        assert service.process.wait(60) == 0
        assert not [process for process in processes if is_alive(process)]
    assert call.code() == grpc.StatusCode.UNAVAILABLE
    assert sum(reply.face.final for reply in replies) == 1

    # OpenVINO's analytics stay quiet where CI is set, which would hide a leak.
    watch = ["env", "-u", "CI", program("strace"), "-f", "--seccomp-bpf", "-o", "calls"]
    with serving(tmp_path, before=[*watch, "-e", "trace=connect,sendto,sendmsg,sendmmsg"]) as service:
        for number, job in enumerate(jobs):
            job_in(service, job, "done")
            assert result_in(download(service, job, tmp_path / str(number))) == result_in(expected)
        service.process.children()[0].terminate()
        service.process.wait(60)

    calls = (tmp_path / "calls").read_text()
    reached = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', calls))
    assert reached
    assert reached <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert "htons(53)" not in calls
