"""Forwards the packets of an RTSP connection as they are, with no re-encoding."""

import time
from threading import Thread
from typing import Self

from facesr.client.feeds import PacketFeed
from facesr.core.errors import InputError
from facesr.video.decoder import StreamInfo
from facesr.video.rtsp_connection import RtspConnection


class PacketForwarder:
    """A context that fills `feed` on a thread of its own, so that a slow server cannot stall the camera."""

    def __init__(
        self, connection: RtspConnection, name: str, *, reconnected: bool, time_limit_s: float
    ) -> None:
        """The feed is closed after `time_limit_s` of wall-clock time, if nothing has closed it before."""
        self._deadline = time.monotonic() + time_limit_s
        info = StreamInfo.of(connection.stream)
        self.feed = PacketFeed(
            name,
            info.context.codec.canonical_name,
            extradata=info.context.extradata or b"",
            ticks_per_s=round(1 / info.time_base) if info.time_base else 0,
            pixel_aspect=info.pixel_aspect,
            camera_reconnected=reconnected,
        )
        self._connection, self._thread = connection, Thread(target=self._forward, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.feed.close()
        self._thread.join()

    def _forward(self) -> None:
        try:
            for packet in self._connection.packets():
                if not self.feed.is_open or time.monotonic() > self._deadline:
                    return
                self.feed.push(bytes(packet), packet.pts, packet.is_keyframe)
        except InputError as error:
            self._connection.drop_cause = str(error)
        finally:
            self.feed.close()
