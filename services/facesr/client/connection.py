"""Calls a server over gRPC, and reconnects when a stream fails."""

import logging
import threading
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import grpc

from facesr.client.feeds import Feed
from facesr.client.local_token import own_service
from facesr.core.errors import BusyError, InputError, StalledError, UnavailableError
from facesr.core.records import Face, Provenance
from facesr.core.settings import Options
from facesr.v1 import faces_pb2 as pb
from facesr.v1 import wire
from facesr.v1.faces_pb2_grpc import FaceServiceStub
from facesr.video.rtsp import back_off_s

Event = Provenance | pb.TrackEvent | Face | pb.Ack
"""A `Provenance` comes first on each connection."""

_OPTIONS = {
    "grpc.max_receive_message_length": -1,
    "grpc.keepalive_time_ms": 20_000,
    "grpc.keepalive_timeout_ms": 10_000,
    "grpc.http2.max_pings_without_data": 0,
    # Each call gets a connection of its own, so that cameras spread over the gateways.
    "grpc.use_local_subchannel_pool": 1,
    # A proxy named in the environment is for the internet, and must not be sent footage.
    "grpc.enable_http_proxy": 0,
}
_MOST_SETBACKS = 3


class Client:
    """A client of the gRPC service, which threads may share. A status that is not retried raises an error."""

    def __init__(
        self,
        server: str = "127.0.0.1:9000",
        *,
        token: str | None = None,
        tls: bool | str | PathLike[str] = False,
        patience_s: float = 60,
    ) -> None:
        """Prepare calls to the server at HOST:PORT.

        With no `token`, a service that this user runs on this machine gets the token that it made, and
        any other server gets none. `tls` is True to trust public authorities, or the path of a PEM
        certificate to trust.
        """
        self._server, self._token, self._patience_s = server, token, patience_s
        roots = None if isinstance(tls, bool) else Path(tls).read_bytes()
        self._credentials = grpc.ssl_channel_credentials(roots) if tls else None

    def restore_burst(
        self, frames: Sequence[bytes], anchor: int | None = None, timeout_s: float = 60
    ) -> pb.RestoreBurstResponse:
        """Restore one face from 1 to 7 picture files. The reply has `fused` and `restored` as PNG."""
        request = pb.RestoreBurstRequest(frames=frames, anchor=anchor)
        with self._connected() as (stub, metadata):
            return stub.RestoreBurst(request, timeout_s, metadata)

    def stream(
        self, feed: Feed, options: Options | None = None, stop: threading.Event | None = None
    ) -> Generator[Event]:
        """Send the feed and yield the replies, reconnecting whenever the server fails or is full.

        It gives up after `patience_s` without a server, unless the feed is live and still open.
        Setting `stop` cuts it short with an error; close a live feed instead to get its last faces.
        """
        stop = stop or threading.Event()
        faces = tracks = furthest = failures = setbacks = 0
        heard_s, last_cause = time.monotonic(), ""
        while True:
            opening, reached = feed.opening(), None
            opening.options.MergeFrom(pb.Options(**options.model_dump(exclude_unset=True) if options else {}))
            if opening.HasField("packets"):
                opening.faces_before, opening.tracks_before = faces, tracks
            stopped = InputError(f"{opening.name}: stopped on request")
            try:
                for event in self._call(feed, opening):
                    failures, heard_s, last_cause, reached = 0, time.monotonic(), "", reached or 0
                    if isinstance(event, Face):
                        faces = max(faces, event.number)
                    if isinstance(event, Face | pb.TrackEvent):
                        tracks = max(tracks, event.track)
                    yield event
                    # Only now has the caller dealt with all that this covers.
                    if isinstance(event, pb.Ack):
                        feed.acknowledge(event.resume)
                        reached = event.source.frames
                    if stop.is_set():
                        raise stopped
                return
            except (UnavailableError, BusyError, StalledError) as error:
                if reached is not None:
                    # Footage that stops the server at the same place each time must not do so for ever.
                    heard_s, setbacks = time.monotonic(), 0 if reached > furthest else setbacks + 1
                    furthest = max(furthest, reached)
                tired = time.monotonic() - heard_s >= self._patience_s or setbacks > _MOST_SETBACKS
                if tired and not feed.goes_on:
                    raise
                if str(error) != last_cause:
                    logging.getLogger(__name__).warning("%s: %s; trying again", opening.name, error)
                failures, last_cause = failures + 1, str(error)
            if stop.wait(back_off_s(failures)):
                raise stopped

    def _call(self, feed: Feed, opening: pb.Open) -> Iterator[Event]:
        over, faults = threading.Event(), list[OSError]()

        def requests() -> Iterator[pb.StreamCameraRequest]:
            yield pb.StreamCameraRequest(open=opening)
            try:
                yield from feed.requests(opening, over.is_set)
            except OSError as error:
                faults.append(error)

        try:
            with self._connected() as (stub, metadata):
                for reply in stub.StreamCamera(requests(), metadata=metadata):
                    if kind := reply.WhichOneof("content"):
                        yield _event(getattr(reply, kind))
        finally:
            over.set()
            if faults:
                raise InputError(f"{faults[0].filename or opening.name}: {faults[0].strerror}")

    @contextmanager
    def _connected(self) -> Iterator[tuple[Any, list[tuple[str, str]]]]:
        """Open a connection, and yield its stub and the metadata that authenticates a call on it."""
        address, token = self._server, self._token
        options: list[tuple[str, int | str]] = list(_OPTIONS.items())
        # This is looked up for each connection, because the port can change hands between two of them.
        if not token and (own := own_service(self._server)):
            address, token = own.address, own.token
            options.append(("grpc.default_authority", self._server))
        metadata = [("authorization", f"Bearer {token}")] if token else []
        if self._credentials:
            channel = grpc.secure_channel(address, self._credentials, options)
        else:
            channel = grpc.insecure_channel(address, options)
        with channel:
            try:
                yield FaceServiceStub(channel), metadata  # type: ignore[no-untyped-call]
            except grpc.RpcError as error:
                code, message = error.code(), error.details() or ""
                # A server that stops before a call has ended cancels it.
                if code == grpc.StatusCode.CANCELLED:
                    code = grpc.StatusCode.UNAVAILABLE
                if code == grpc.StatusCode.UNAUTHENTICATED and not token:
                    message = "this server needs an API token; set FACESR_TOKEN, or pass `token` in Python"
                about_server = code not in (grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.OUT_OF_RANGE)
                raise wire.error_of(code, f"{self._server}: {message}" if about_server else message) from None


def _event(message: pb.Provenance | pb.TrackEvent | pb.Face | pb.Ack) -> Event:
    if isinstance(message, pb.Provenance):
        return Provenance.model_validate(wire.fields_of(message))
    return wire.face_of(message) if isinstance(message, pb.Face) else message
