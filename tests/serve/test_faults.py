"""Parts die, and the service stops and starts, while footage and jobs are under way."""

import re
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import grpc
import pytest
from calls import download, ending, packet_requests, raw_call, result_in

import facesr
from facesr.client import stream
from facesr.core.records import Face
from footage import write_video
from loadtest.cameras import Clip
from loadtest.faults import job_in, submit
from loadtest.processes import is_alive, wait_for
from loadtest.service import serving


@pytest.fixture(scope="module")
def fragile(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("fragile"), lease_s=3) as service:
        yield service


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
