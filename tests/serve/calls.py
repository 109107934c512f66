"""What the service's tests do and compare."""

import io
import json
import socket
import zipfile
from contextlib import contextmanager, suppress
from threading import Event

import grpc
import httpx

from facesr.core.records import Face
from facesr.v1 import faces_pb2 as pb
from facesr.v1.faces_pb2_grpc import FaceServiceStub
from loadtest.processes import free_port, running

FORM = {"Content-Type": "multipart/form-data; boundary=b"}
PART = b'--b\r\nContent-Disposition: form-data; name="files"; filename="a"\r\n\r\n'
H264 = pb.Open(name="door", live=True, packets=pb.Packets(codec=pb.CODEC_H264, ticks_per_s=90_000))


def result_in(folder):
    """A result folder's pictures, and its manifest."""
    pictures = {path.name: path.read_bytes() for path in (folder / "faces").iterdir()}
    return pictures, json.loads((folder / "manifest.json").read_text())


def download(service, job, folder):
    with zipfile.ZipFile(
        io.BytesIO(service.http.get(f"{job}/result.zip").raise_for_status().content)
    ) as archive:
        archive.extractall(folder)
    return folder


@contextmanager
def upload_connection(service, path, size):
    """Begin an upload of one file on a bare socket, and yield the socket."""
    headers = FORM | {"Host": "127.0.0.1", "Authorization": service.authorization, "Content-Length": size}
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    with socket.create_connection(("127.0.0.1", service.http.base_url.port)) as connection:
        connection.sendall(f"POST {path} HTTP/1.1\r\n{head}\r\n".encode() + PART)
        yield connection


def finals(events):
    return [event for event in events if isinstance(event, Face) and event.final]


def pushed(clip, laps=1):
    feed = clip.feed("door")
    for number in range(laps * len(clip.packets)):
        clip.push(feed, number)
    return feed


def packet_requests(clip, **opening):
    packets = pb.Packets(codec=pb.CODEC_H264, extradata=clip.extradata, ticks_per_s=90_000)
    yield pb.StreamCameraRequest(open=pb.Open(name="door", packets=packets, **opening))
    for data, pts, keyframe in clip.packets[opening["resume"].packet if "resume" in opening else 0 :]:
        yield pb.StreamCameraRequest(packet=pb.Packet(data=data, pts=pts, keyframe=keyframe))


@contextmanager
def raw_call(service, requests, hold=False, options=(), **values):
    """StreamCamera through the bare stub. With `hold`, the sending side stays open."""
    over, defaults = Event(), {"timeout": 120, "metadata": [("authorization", service.authorization)]}

    def sent():
        yield from requests
        over.wait(120 if hold else 0)

    with grpc.insecure_channel(service.grpc, [("grpc.use_local_subchannel_pool", 1), *options]) as channel:
        try:
            # gRPC cancels a call that nothing refers to.
            call = FaceServiceStub(channel).StreamCamera(sent(), **defaults | values)
            yield call
        finally:
            over.set()


def ending(call):
    """The replies, once the call has ended with whatever status."""
    replies = []
    with suppress(grpc.RpcError):
        replies.extend(call)
    return replies


@contextmanager
def prometheus(program, folder, scrapes):
    """Gives a function from a query to its values."""
    config, address = (
        {"global": {"scrape_interval": "1s"}, "scrape_configs": scrapes},
        f"127.0.0.1:{free_port()}",
    )
    (folder / "prometheus.yml").write_text(json.dumps(config))

    def query(expression):
        try:
            reply = httpx.get(f"http://{address}/api/v1/query", params={"query": expression}, trust_env=False)
        except httpx.TransportError:
            return []
        assert reply.status_code != 400, reply.text
        return [float(row["value"][1]) for row in reply.json()["data"]["result"]] if reply.is_success else []

    command = [
        program,
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        f"--web.listen-address={address}",
    ]
    with running(command, folder / "prometheus.log"):
        yield query
