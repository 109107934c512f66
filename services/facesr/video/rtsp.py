"""Connects to an RTSP camera, and reconnects when it drops. No error from here holds the password."""

import socket
import time
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from errno import EIO
from math import inf
from pathlib import Path

import av
from av.container import InputContainer

from facesr.core.errors import InputError, UnreachableError
from facesr.video.camera_url import CameraUrl
from facesr.video.container import video_stream
from facesr.video.reconnect import Backoff, ReconnectPolicy, StoppedWithin
from facesr.video.rtsp_connection import RtspConnection, timeout_since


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
        with (
            self._open() as container,
            closing(RtspConnection(container, self.name, self.policy, backoff)) as connection,
        ):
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
        except _TransportError:
            self._check_host_name()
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
                timeout = timeout_since(started_at, self.policy)
                kind, cause = (UnreachableError, timeout) if timeout else _classify(error)
                if kind is not _LoginError:
                    break
            else:
                self._spellings = [spelling]
                return container
        # This is raised outside the handler, so that PyAV's error, which holds the password, is not chained.
        raise kind(f"{self.name}: the camera cannot be opened: {cause}")

    def _check_host_name(self) -> None:
        try:
            socket.getaddrinfo(*self._url.endpoint)
        except OSError, UnicodeError:
            raise UnreachableError(f"{self.name}: the camera's host name cannot be resolved") from None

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


class _TransportError(UnreachableError):
    """FFmpeg reported an I/O error, as it does for an unknown host or a failed TLS handshake."""


def _classify(error: av.FFmpegError) -> tuple[type[InputError], str]:
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        return _LoginError, f"{error.strerror}; check the user name and the password"
    if isinstance(error, av.HTTPServerError | av.HTTPBadRequestError | av.HTTPOtherClientError):
        return _RefusedError, str(error.strerror)
    return _TransportError if error.errno == EIO else UnreachableError, str(error.strerror)
