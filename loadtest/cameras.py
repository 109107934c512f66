"""Simulated live cameras, each of which plays one video in a loop, in real time."""

import heapq
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event, Thread

import av

from facesr import FacesrError
from facesr.client import Ack, Client, Face, PacketFeed, Provenance
from facesr.core.records import FaceDetails

_TICKS_PER_S = 90_000


class Clip:
    def __init__(self, path: Path) -> None:
        with av.open(str(path)) as container:
            stream = container.streams.video[0]
            self.codec, self.extradata = (
                stream.cctx.codec.canonical_name,
                stream.cctx.extradata,
            )
            self.fps = float(stream.guessed_rate or 25)
            tick = (stream.time_base or 0) * _TICKS_PER_S
            self.packets = [
                (bytes(packet), round((packet.pts or 0) * tick), packet.is_keyframe)
                for packet in container.demux(stream)
                if packet.size
            ]
        self.seconds = len(self.packets) / self.fps

    def feed(self, name: str) -> PacketFeed:
        return PacketFeed(name, self.codec, extradata=self.extradata or b"", ticks_per_s=_TICKS_PER_S)

    def push(self, feed: PacketFeed, number: int) -> None:
        lap, at = divmod(number, len(self.packets))
        data, pts, keyframe = self.packets[at]
        feed.push(data, pts + round(lap * self.seconds * _TICKS_PER_S), keyframe)


@dataclass
class ReceivedFace:
    """The latest version of a face that was received. The times are on the camera's clock."""

    details: FaceDetails
    still_at_s: float
    """When these pictures first arrived."""
    final_at_s: float | None


@dataclass
class Camera:
    feed: PacketFeed
    start_s: float
    deaf: bool = False
    """The camera sends and never reads, which tests back-pressure."""
    faces: dict[int, ReceivedFace] = field(default_factory=dict)
    connections: int = 0
    ack: Ack = field(default_factory=Ack)
    error: str | None = None

    def listen(self, client: Client, finished: Event) -> None:
        try:
            for event in client.stream(self.feed):
                if self.deaf and finished.wait():
                    return
                self.connections += isinstance(event, Provenance)
                if isinstance(event, Ack):
                    self.ack = event
                elif isinstance(event, Face):
                    now_s, before = time.monotonic() - self.start_s, self.faces.get(event.number)
                    same = before if before and before.details.frames == event.details.frames else None
                    still_at_s = same.still_at_s if same else now_s
                    self.faces[event.number] = ReceivedFace(
                        event.details, still_at_s, now_s if event.final else None
                    )
        except FacesrError as error:
            self.error = str(error)


def play(client: Client, clip: Clip, count: int, laps: int, deaf: int = 0) -> list[Camera]:
    """Play the clip `laps` times on each camera. Their starts are spread over the length of the clip."""
    now_s, finished, total = time.monotonic() + 0.1, Event(), count + deaf
    cameras = [
        Camera(clip.feed(f"camera {n}"), now_s + n * clip.seconds / total, n < deaf) for n in range(total)
    ]
    threads = [Thread(target=camera.listen, args=(client, finished), daemon=True) for camera in cameras]
    _pace(clip, cameras, threads, laps * len(clip.packets))
    finished.set()
    for thread in threads:
        thread.join(180)
    return cameras[deaf:]


def _pace(clip: Clip, cameras: Sequence[Camera], threads: Sequence[Thread], packets: int) -> None:
    due = [(camera.start_s, which, 0) for which, camera in enumerate(cameras)]
    while due:
        at_s, which, number = heapq.heappop(due)
        time.sleep(max(at_s - time.monotonic(), 0))
        if not number:
            threads[which].start()
        clip.push(cameras[which].feed, number)
        if number + 1 < packets:
            heapq.heappush(due, (at_s + 1 / clip.fps, which, number + 1))
        else:
            cameras[which].feed.close()
