"""Forwards an RTSP camera's packets as they are."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from av.container import InputContainer

from facesr.client.feeds import PacketFeed
from facesr.core.errors import InputError
from facesr.core.settings import Settings
from facesr.video.container import Video, video_stream


class Forwarder:
    """One connection to a camera, read on a thread of its own so that a slow server cannot stall it."""

    def __init__(self, camera: Video, container: InputContainer, reconnected: bool, stop: Event) -> None:
        self._camera, self._container, self._stop, name = camera, container, stop, camera.record.name
        self._stream = stream = video_stream(container, name)
        self.feed = PacketFeed(
            name,
            stream.cctx.codec.canonical_name,
            extradata=stream.cctx.extradata or b"",
            ticks_per_s=round(1 / stream.time_base) if stream.time_base else 0,
            pixel_aspect=float(stream.sample_aspect_ratio or 1),
            camera_reconnected=reconnected,
        )
        self.lost: str | None = None
        """Why the camera's packets stopped, unless that was asked for."""

    def pump(self) -> None:
        try:
            for packet in self._camera.packets(self._container, self._stream):
                if self._stop.is_set() or not self.feed.goes_on:
                    return
                self.feed.push(bytes(packet), packet.pts, packet.is_keyframe)
            self.lost = self._camera.record.ended_early
        except InputError as error:
            self.lost = str(error)
        finally:
            self.feed.close()


@contextmanager
def forwarding(url: str, name: str, reconnected: bool, stop: Event) -> Iterator[Forwarder]:
    camera = Video(url, name, Settings())
    with camera.open() as container:
        forwarder = Forwarder(camera, container, reconnected, stop)
        thread = Thread(target=forwarder.pump, daemon=True)
        thread.start()
        try:
            yield forwarder
        finally:
            forwarder.feed.close()
            thread.join()
