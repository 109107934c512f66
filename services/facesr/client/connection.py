"""Calls a server over gRPC, and reconnects when a stream fails."""

import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import grpc

from facesr.client.feeds import Feed
from facesr.client.local_token import own_service
from facesr.client.stop_watcher import StopWatcher
from facesr.core.errors import BusyError, InputError, StalledError, UnavailableError
from facesr.core.records import Face, Provenance
from facesr.core.settings import Options
from facesr.v1 import faces_pb2 as pb
from facesr.v1 import wire
from facesr.v1.faces_pb2_grpc import FaceServiceStub
from facesr.video.reconnect import Backoff, ReconnectPolicy


@dataclass(frozen=True)
class Doubtful:
    """A track that the detector took for a face, and the embedder did not."""

    find: Face


Event = Provenance | pb.TrackEvent | Face | Doubtful | pb.Ack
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


class Client:
    """A client of the gRPC service, which threads may share. A status that is not retried raises an error."""

    def __init__(
        self,
        server: str = "127.0.0.1:9000",
        *,
        token: str | None = None,
        tls: bool | str | PathLike[str] = False,
        patience_s: float | None = None,
        reconnect: ReconnectPolicy | None = None,
    ) -> None:
        """Prepare calls to the server at HOST:PORT.

        With no `token`, a service that this user runs on this machine gets the token that it made, and
        any other server gets none. `tls` is True to trust public authorities, or the path of a PEM
        certificate to trust. `patience_s` overrides the reconnect policy's `give_up_s`.
        """
        self._server, self._token, self._policy = server, token, reconnect or ReconnectPolicy()
        if patience_s is not None:
            self._policy = replace(self._policy, give_up_s=patience_s)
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
        self,
        feed: Feed,
        options: Options | None = None,
        stop: threading.Event | None = None,
        *,
        max_setbacks: int = 3,
    ) -> Generator[Event]:
        """Send the feed and yield the replies, reconnecting whenever the server fails or is full.

        Unless the feed is live and still open, it gives up when the reconnect policy says so, or when more
        than `max_setbacks` calls in a row fail without getting further into the footage.

        Setting `stop` cuts a file short with an error. It closes a live feed, whose last faces still come
        if the server is there. If it is away, the error that says so is raised without further retries.
        """
        stop = stop or threading.Event()
        backoff = Backoff(self._policy, stop.wait)
        faces = tracks = furthest = setbacks = 0
        while True:
            opening, reached = feed.opening(), None
            opening.options.MergeFrom(pb.Options(**options.model_dump(exclude_unset=True) if options else {}))
            if opening.HasField("packets"):
                opening.faces_before, opening.tracks_before = faces, tracks
            stopped = InputError(f"{opening.name}: stopped on request")
            try:
                for event in self._call(feed, opening, stop):
                    backoff.heard()
                    reached = reached or 0
                    numbered = event.find if isinstance(event, Doubtful) else event
                    if isinstance(numbered, Face):
                        faces = max(faces, numbered.number)
                    if isinstance(numbered, Face | pb.TrackEvent):
                        tracks = max(tracks, numbered.track)
                    yield event
                    # Only now has the caller dealt with all that this covers.
                    if isinstance(event, pb.Ack):
                        feed.acknowledge(event.resume)
                        reached = event.source.frames
                    if stop.is_set() and not opening.live:
                        raise stopped
                return
            except (UnavailableError, BusyError, StalledError) as error:
                if reached is not None:
                    # Footage that stops the server at the same place each time must not do so for ever.
                    backoff.heard()
                    setbacks, furthest = 0 if reached > furthest else setbacks + 1, max(furthest, reached)
                exhausted = (backoff.expired or setbacks > max_setbacks) and not feed.is_open
                if exhausted or (stop.is_set() and opening.live):
                    raise
                # A live feed that is stopped during the wait gets one last call.
                if not backoff.wait(f"{opening.name}: {error}") and not opening.live:
                    raise stopped from None

    def _call(self, feed: Feed, opening: pb.Open, stop: threading.Event) -> Iterator[Event]:
        over, faults = threading.Event(), list[OSError]()

        def requests() -> Iterator[pb.StreamCameraRequest]:
            yield pb.StreamCameraRequest(open=opening)
            try:
                yield from feed.requests(opening, over.is_set)
            except OSError as error:
                faults.append(error)

        try:
            with self._connected() as (stub, metadata):
                call = stub.StreamCamera(requests(), metadata=metadata)
                watcher = StopWatcher(stop, feed, call, self._policy.drain_timeout_s if opening.live else 0)
                for reply in watcher.replies():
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
    if isinstance(message, pb.Face):
        face = wire.face_of(message)
        return Doubtful(face) if face.details.doubtful else face
    return message
