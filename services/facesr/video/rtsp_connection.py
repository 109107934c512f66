"""Reads the packets of one RTSP session, from its first key frame until it drops."""

import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import chain

import av
from av.container import InputContainer

from facesr.core.errors import UnreachableError
from facesr.video.container import video_stream
from facesr.video.decoder import configure
from facesr.video.reconnect import Backoff, ReconnectPolicy, StoppedWithin

type Packet = av.Packet[av.VideoStream]


class RtspConnection:
    """One RTSP session. It exists only once the camera has sent a picture that decodes."""

    def __init__(
        self, container: InputContainer, name: str, policy: ReconnectPolicy, backoff: Backoff
    ) -> None:
        self.stream = video_stream(container, name)
        self.drop_cause: str | None = None
        """Why the packets ended, if the camera ended them."""
        self._name, self._policy, self._backoff = name, policy, backoff
        self._incoming = self._demux(container)
        self._first_packets: list[Packet] = []

    def packets(self) -> Iterator[Packet]:
        """Yield the packets from the first key frame on, until the camera drops."""
        # The first packet of a session has no timestamp, and the others count from it.
        keyframe_pts: int | None = self._first_packets[0].pts or 0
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
        self.drop_cause = timeout_since(asked_at, self._policy) or cause


def timeout_since(started_at: float, policy: ReconnectPolicy) -> str | None:
    """Describe the timeout, if there was one. FFmpeg reports it as whichever step it cut short."""
    timed_out = time.monotonic() - started_at >= policy.timeout_s
    return f"it sent nothing for {policy.timeout_s:g} s" if timed_out else None
