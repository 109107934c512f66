"""Statuses, capacity, overload and back-pressure."""

import subprocess
from contextlib import ExitStack
from itertools import chain, count, repeat

import pytest
from calls import H264, ending, finals, packet_requests, pushed, raw_call
from grpc import StatusCode

from facesr.client import FileFeed
from facesr.core.errors import UnavailableError
from facesr.core.settings import Options
from facesr.v1 import faces_pb2 as pb
from loadtest.cameras import Clip
from loadtest.processes import free_port, wait_for

Request = pb.StreamCameraRequest


@pytest.fixture(autouse=True)
def every_stream_ends(service):
    yield
    wait_for(lambda: service.metric("cameras") == 0, "streams to end")
    assert service.metric("errors_total") == 0
    assert "Traceback" not in service.log.read_text()


@pytest.mark.parametrize(
    ("requests", "code", "words"),
    [
        ([], StatusCode.INVALID_ARGUMENT, "must be an Open"),
        ([Request(chunk=b"x")], StatusCode.INVALID_ARGUMENT, "must be an Open"),
        ([Request(open=H264), Request(chunk=b"x")], StatusCode.INVALID_ARGUMENT, "must be a packet"),
        ([Request(open={"packets": {}})], StatusCode.INVALID_ARGUMENT, "codec"),
        (
            [Request(open=H264), Request(packet={"data": b"x", "keyframe": True})],
            StatusCode.INVALID_ARGUMENT,
            "no frame",
        ),
        ([Request(open={"container": {}, "options": {"fps": -1}})], StatusCode.INVALID_ARGUMENT, "fps"),
        (
            [Request(open={"container": {}, "options": {"min_score": 1e-6}})],
            StatusCode.INVALID_ARGUMENT,
            "0.1",
        ),
        ([Request(open={"container": {"size": 10**9}})], StatusCode.OUT_OF_RANGE, "30 MB"),
        (
            [Request(open={"stills": {"files": [{"size": 9}]}}), Request(chunk=b"x")],
            StatusCode.INVALID_ARGUMENT,
            "sent 1",
        ),
    ],
)
def test_a_bad_stream_gets_its_cause(service, requests, code, words):
    with raw_call(service, requests) as call:
        ending(call)

    assert call.code() == code
    assert words in call.details()


def test_a_stream_past_capacity_is_refused_before_it_sends_anything(service):
    with ExitStack() as stack:
        for _ in range(4):
            next(stack.enter_context(raw_call(service, [Request(open=H264)], hold=True)))
        with raw_call(service, [], hold=True) as call:
            assert call.code() == StatusCode.RESOURCE_EXHAUSTED


def test_a_deadline_ends_the_stream(service):
    with raw_call(service, [Request(open=H264)], hold=True, timeout=0.5) as call:
        assert call.code() == StatusCode.DEADLINE_EXCEEDED


def test_a_stalled_camera_holds_up_no_other(service, clip):
    opening = Request(open={"container": {"size": 10**6}})
    with raw_call(service, [opening, Request(chunk=clip.read_bytes()[:100])], hold=True) as stalled:
        next(stalled)

        assert len(finals(service.client().stream(FileFeed(clip)))) == 1


def test_overload_sheds_detection_passes_then_drops_whole_gops(service, hall):
    clip = Clip(hall)
    feed = pushed(clip, laps=40)
    feed.close()

    source = list(service.client().stream(feed, Options(looks_per_s=25)))[-1].source

    assert source.shed_looks > 0
    assert source.dropped_packets > 0
    assert source.frames + source.dropped_packets + source.undecoded_packets == 40 * len(clip.packets)
    assert source.damaged_frames == 0
    assert service.metric("drops_total", what="packets") >= source.dropped_packets


def test_a_file_whose_client_never_reads_is_made_to_wait_and_then_ended(service, hall):
    clip, sent = Clip(hall), count()
    opening, *packets = packet_requests(clip)
    opening.open.packets.ticks_per_s = 0
    endless = (request for request, _ in zip(chain([opening], *repeat(packets, 5000)), sent, strict=False))
    small_window = [("grpc.http2.bdp_probe", 0), ("grpc.http2.lookahead_bytes", 1024)]
    before = service.metric("streams_total", code="DEADLINE_EXCEEDED")

    with raw_call(service, endless, options=small_window):
        wait_for(lambda: service.metric("streams_total", code="DEADLINE_EXCEEDED") > before, "the end", 100)

    assert next(sent) * sum(len(data) for data, *_ in clip.packets) / len(packets) < 10 * 2**20


def test_the_client_gives_up_on_a_file_when_there_is_no_server(clip):
    from facesr.client import Client

    with pytest.raises(UnavailableError, match="refused"):
        list(Client(f"127.0.0.1:{free_port()}", patience_s=0.5).stream(FileFeed(clip)))


def test_health_and_reflection_with_grpcurl(service, program):
    def grpcurl(*words):
        return subprocess.check_output([program("grpcurl"), "-plaintext", service.grpc, *words], text=True)

    assert "facesr.v1.FaceService" in grpcurl("list")
    assert "rpc StreamCamera ( stream" in grpcurl("describe", "facesr.v1.FaceService")
    assert '"SERVING"' in grpcurl("grpc.health.v1.Health/Check")
