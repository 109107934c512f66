"""Connects to an RTSP camera, and reconnects when it drops. No error from here holds the password."""

import time
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from errno import EIO
from itertools import chain
from math import inf
from pathlib import Path

import av
from av.container import InputContainer

from facesr.core.errors import InputError, UnreachableError
from facesr.video.camera_url import CameraUrl
from facesr.video.container import video_stream
from facesr.video.decoder import configure
from facesr.video.reconnect import Backoff, ReconnectPolicy, StoppedWithin

type Packet = av.Packet[av.VideoStream]


class RtspConnection:
    """One RTSP session. It exists only once the camera has sent a picture that decodes."""

    def __init__(self, container: InputContainer, camera: RtspCamera, backoff: Backoff) -> None:
        self.stream = video_stream(container, camera.name)
        self.drop_cause: str | None = None
        """Why the packets ended, if the camera ended them."""
        self._name, self._policy, self._backoff = camera.name, camera.policy, backoff
        self._incoming = self._demux(container)
        self._first_packets: list[Packet] = []

    def packets(self) -> Iterator[Packet]:
        """Yield the packets from the first key frame on, until the camera drops."""
        keyframe_pts = self._first_packets[0].pts
        first, self._first_packets = self._first_packets, []
        for packet in chain(first, self._incoming):
            # In an open GOP, the frames shown before the key frame depend on packets from before the join.
            if keyframe_pts is not None and packet.pts is not None:
                if packet.pts < keyframe_pts:
                    continue
                keyframe_pts = keyframe_pts if packet.pts == keyframe_pts else None
            self._backoff.heard()
            yield packet

    def wait_for_picture(self, stopped_within: StoppedWithin) -> None:
        """Read until a key frame decodes, or raise `UnreachableError`.

        A camera is nearly always joined between key frames. What it sends until the next one is no loss.
        """
        probe = av.CodecContext.create(self.stream.cctx.name, "r")
        assert isinstance(probe, av.VideoCodecContext)
        probe.extradata = self.stream.cctx.extradata
        configure(probe)
        started_at, cause = time.monotonic(), None
        for packet in self._incoming:
            if packet.is_keyframe:
                self._first_packets.clear()
            if packet.is_keyframe or self._first_packets:
                self._first_packets.append(packet)
                with suppress(av.FFmpegError):
                    if probe.decode(packet):
                        return
            if stopped_within(0):
                cause = "the run was stopped before its first key frame"
            elif time.monotonic() - started_at > self._policy.keyframe_timeout_s:
                cause = f"no key frame that decodes came in {self._policy.keyframe_timeout_s:g} s"
            if cause:
                break
        raise UnreachableError(
            f"{self._name}: the camera answers but sends no video: {cause or self.drop_cause}"
        )

    def close(self) -> None:
        self._incoming.close()

    def _demux(self, container: InputContainer) -> Generator[Packet]:
        cause, asked_at = "the camera closed the stream", time.monotonic()
        try:
            for packet in container.demux(self.stream):
                if packet.size:
                    yield packet
                    asked_at = time.monotonic()
        except (av.FFmpegError, OSError) as error:
            cause = f"reading failed ({error.strerror})"
        self.drop_cause = _timeout_since(asked_at, self._policy) or cause


class RtspCamera:
    """A camera that is read over TCP."""

    def __init__(self, url: CameraUrl, policy: ReconnectPolicy, ca_file: Path | None = None) -> None:
        """For `rtsps://`, `ca_file` holds the certificates to trust in place of the system's."""
        self.name, self.policy, self._url = str(url), policy, url
        self._spellings = url.spellings()
        self._options = {"rtsp_transport": "tcp"}
        self._trust = None
        if url.uses_tls:
            from facesr.video.tls import TrustStore

            self._trust = TrustStore(ca_file)
            self._options |= self._trust.ffmpeg_options

    def connections(
        self, stopped_within: StoppedWithin, time_limit_s: float = inf, *, persistent: bool = False
    ) -> Generator[RtspConnection]:
        """Yield a connection, and a new one each time that the caller has read the last until it dropped.

        This ends when the run is stopped, when the caller leaves a connection that has not dropped, when a
        retry would come `time_limit_s` after the first picture, or when the policy gives up. A `persistent`
        caller never gives up, and also waits for a camera that is away from the start.

        It raises `InputError` if the camera never gave any video.
        """
        backoff, started_at, connected = Backoff(self.policy, stopped_within), time.monotonic(), False
        while True:
            try:
                with self._connect(backoff, stopped_within) as connection:
                    if not connected:
                        started_at, connected = time.monotonic(), True
                    yield connection
                if not connection.drop_cause:
                    return
                failure = InputError(f"{self.name}: {connection.drop_cause}")
            except InputError as error:
                # A password that never worked is not sent again, because that would get the account locked.
                if not connected and not (persistent and isinstance(error, UnreachableError)):
                    raise
                failure = error
            out_of_time = time.monotonic() - started_at >= time_limit_s
            if out_of_time or (backoff.expired and not persistent) or not backoff.wait(str(failure)):
                if not connected:
                    raise failure
                return

    @contextmanager
    def _connect(self, backoff: Backoff, stopped_within: StoppedWithin) -> Iterator[RtspConnection]:
        with self._open() as container, closing(RtspConnection(container, self, backoff)) as connection:
            connection.wait_for_picture(stopped_within)
            yield connection

    def _open(self) -> InputContainer:
        """Open the camera. Where FFmpeg's error hides the cause of a failure, find the cause out."""
        try:
            return self._log_in()
        except _RefusedError:
            # Asked for video alone, a camera that has none gets a PLAY with no track set up, and refuses it.
            with suppress(UnreachableError), self._log_in(media_types="video+audio+data") as container:
                video_stream(container, self.name)
            raise
        except _HandshakeError:
            if not self._review_certificate():
                raise
        return self._log_in()

    def _log_in(self, media_types: str = "video") -> InputContainer:
        """Open the first spelling of the URL that the camera accepts, and use only that one from then on."""
        options = self._options | {"allowed_media_types": media_types}
        for spelling in self._spellings:
            started_at = time.monotonic()
            try:
                container = av.open(spelling, "r", "rtsp", options, timeout=self.policy.timeout_s)
            except av.FFmpegError as error:
                timeout = _timeout_since(started_at, self.policy)
                kind, cause = (UnreachableError, timeout) if timeout else _classify(error)
                if kind is not _LoginError:
                    break
            else:
                self._spellings = [spelling]
                return container
        # This is raised outside the handler, so that PyAV's error, which holds the password, is not chained.
        raise kind(f"{self.name}: the camera cannot be opened: {cause}")

    def _review_certificate(self) -> bool:
        """After a failed handshake, raise if the certificate is at fault. Return whether to try again."""
        if not self._trust:
            return False
        from ssl import SSLCertVerificationError

        host, port = self._url.endpoint
        try:
            name = self._trust.check(host, port, self.policy.timeout_s)
        except SSLCertVerificationError as error:
            raise InputError(
                f"{self.name}: the camera's certificate is not trusted ({error.verify_message.rstrip('.')}); "
                "name its certificate, or its issuer's, with --camera-ca"
            ) from None
        except OSError:
            return False
        changed = name != self._options.get("verifyhost", host)
        self._options["verifyhost"] = name
        return changed


class _LoginError(InputError):
    """The camera refused the user name or the password."""


class _RefusedError(UnreachableError):
    """The camera answered a request with an error that says little."""


class _HandshakeError(UnreachableError):
    """FFmpeg reported an I/O error, which is all that it says of a failed TLS handshake."""


def _classify(error: av.FFmpegError) -> tuple[type[InputError], str]:
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        return _LoginError, f"{error.strerror}; check the user name and the password"
    if isinstance(error, av.HTTPServerError | av.HTTPBadRequestError | av.HTTPOtherClientError):
        return _RefusedError, str(error.strerror)
    return _HandshakeError if error.errno == EIO else UnreachableError, str(error.strerror)


def _timeout_since(started_at: float, policy: ReconnectPolicy) -> str | None:
    """Describe the timeout, if there was one. FFmpeg reports it as whichever step it cut short."""
    timed_out = time.monotonic() - started_at >= policy.timeout_s
    return f"it sent nothing for {policy.timeout_s:g} s" if timed_out else None
