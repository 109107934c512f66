"""Forwards an RTSP camera's packets as they are."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

import av
from av.container import InputContainer

from facesr.client.feeds import PacketFeed
from facesr.errors import InputError
from facesr.media.rtsp import open_camera
from facesr.media.video import video_stream


class Forwarder:
    """One connection to a camera, read on a thread of its own so that a slow server cannot stall it."""

    def __init__(self, container: InputContainer, name: str, reconnected: bool, stop: Event) -> None:
        self._container, self._stop = container, stop
        self._stream = stream = video_stream(container, name)
        self.feed = PacketFeed(
            name,
            stream.codec_context.codec.canonical_name,
            extradata=stream.codec_context.extradata or b"",
            ticks_per_s=round(1 / stream.time_base) if stream.time_base else 0,
            pixel_aspect=float(stream.sample_aspect_ratio or 1),
            camera_reconnected=reconnected,
        )
        self.lost: str | None = None
        """Why the camera's packets stopped, unless that was asked for."""

    def pump(self) -> None:
        try:
            for packet in self._container.demux(self._stream):
                if self._stop.is_set() or not self.feed.goes_on:
                    return
                if packet.size:
                    self.feed.push(bytes(packet), packet.pts, packet.is_keyframe)
            self.lost = "the camera closed the stream"
        except (av.FFmpegError, OSError) as error:
            self.lost = f"reading failed ({error.strerror})"
        except InputError as error:
            self.lost = str(error)
        finally:
            self.feed.close()


@contextmanager
def forwarding(url: str, name: str, reconnected: bool, stop: Event) -> Iterator[Forwarder]:
    with open_camera(url) as container:
        forwarder = Forwarder(container, name, reconnected, stop)
        thread = Thread(target=forwarder.pump, daemon=True)
        thread.start()
        try:
            yield forwarder
        finally:
            forwarder.feed.close()
            thread.join()
