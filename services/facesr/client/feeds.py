"""Footage on its way to a server, kept so that it can be sent again after a failure."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Protocol

from facesr.core.errors import InputError
from facesr.files import printable
from facesr.v1 import faces_pb2 as pb
from facesr.v1 import wire
from facesr.video.limits import check_readable
from facesr.video.stills import is_still


class Feed(Protocol):
    """The requests of a `StreamCamera` call, which can be made again for the next call."""

    @property
    def is_open(self) -> bool:
        """Whether more live footage may come. The client never gives up on a server while it may."""

    def opening(self) -> pb.Open:
        """Return the first request of the next call."""

    def requests(self, opening: pb.Open, call_ended: Callable[[], bool]) -> Iterator[pb.StreamCameraRequest]:
        """Yield the requests that follow the opening, until the footage or the call ends."""

    def acknowledge(self, resume: pb.Resume) -> None:
        """Note the point up to which the server has delivered every face."""

    def close(self) -> None:
        """Take no more live footage."""


class FileFeed:
    """A video, a still, or stills that are frames of one video. After a failure it starts again."""

    is_open = False

    def __init__(
        self, *paths: str | PathLike[str], name: str | None = None, chunk_bytes: int = 2**18
    ) -> None:
        """`chunk_bytes` is the most that one request carries."""
        self._paths: Sequence[Path] = [Path(path) for path in paths]
        self._name, self._chunk_bytes = name or printable(self._paths[0].name), chunk_bytes

    def opening(self) -> pb.Open:
        if len(self._paths) == 1:
            check_readable(self._paths[0])
        # A recorder may still be writing. The file is taken as it stands now.
        self._sizes = {path: path.stat().st_size for path in self._paths}
        if len(self._paths) == 1 and not is_still(self._paths[0]):
            return pb.Open(name=self._name, container=pb.Container(size=self._sizes[self._paths[0]]))
        files = [pb.Stills.File(name=printable(path.name), size=size) for path, size in self._sizes.items()]
        return pb.Open(name=self._name, stills=pb.Stills(files=files))

    def requests(self, opening: pb.Open, call_ended: Callable[[], bool]) -> Iterator[pb.StreamCameraRequest]:
        for path, size in self._sizes.items():
            with path.open("rb") as file:
                while not call_ended() and (chunk := file.read(min(self._chunk_bytes, size - file.tell()))):
                    yield pb.StreamCameraRequest(chunk=chunk)

    def acknowledge(self, resume: pb.Resume) -> None:
        pass

    def close(self) -> None:
        pass


@dataclass(frozen=True)
class Unacknowledged:
    """The end of a live feed, for which the server has not confirmed that it delivered every face."""

    packets: int
    start_s: float
    end_s: float | None
    """Both times count from the feed's first frame. The end is unknown if the packets have no timestamps."""


class PacketFeed:
    """A live camera's encoded frames. One thread pushes them while another runs `Client.stream`."""

    def __init__(
        self,
        name: str,
        codec: str,
        *,
        extradata: bytes = b"",
        ticks_per_s: int = 90_000,
        pixel_aspect: float = 1,
        camera_reconnected: bool = False,
        backlog_bytes: int = 64 * 2**20,
    ) -> None:
        """`codec` is "h264", "hevc" or "mjpeg".

        Up to `backlog_bytes` is kept until the server acknowledges it. Past that, the oldest packets are
        dropped and counted.
        """
        codecs = {ffmpeg_name: value for value, ffmpeg_name in wire.CODECS.items()}
        if codec not in codecs:
            raise InputError(f"{name}: it sends {codec}; set the camera to H.264, H.265 or MJPEG")
        packets = pb.Packets(
            codec=codecs[codec], extradata=extradata, ticks_per_s=ticks_per_s, pixel_aspect=pixel_aspect
        )
        self._opening = pb.Open(name=name, live=True, packets=packets, camera_reconnected=camera_reconnected)
        self._all_keyframes, self._max_backlog_bytes = codec == "mjpeg", backlog_bytes
        self._backlog: deque[pb.Packet] = deque()
        self._backlog_bytes = 0
        self._backlog_start = 0
        """The number of the first packet in the backlog."""
        self._first_pts: int | None = None
        self._last_pts: int | None = None
        self._changed = threading.Condition(threading.Lock())
        self.is_open = True

    @property
    def packet_count(self) -> int:
        """The number of packets that have been pushed."""
        return self._backlog_start + len(self._backlog)

    def push(self, data: bytes, pts: int | None, keyframe: bool = False) -> None:
        """Add the next packet, in decoding order. This never waits."""
        if len(data) > wire.MAX_MESSAGE_BYTES - 64:
            raise InputError(f"{self._opening.name}: a frame is over {wire.MAX_MESSAGE_BYTES // 2**20} MB")
        with self._changed:
            self._backlog.append(pb.Packet(data=data, pts=pts, keyframe=keyframe or self._all_keyframes))
            self._backlog_bytes += len(data)
            if pts is not None:
                self._first_pts, self._last_pts = pts if self._first_pts is None else self._first_pts, pts
            while self._backlog_bytes > self._max_backlog_bytes:
                self._drop_oldest()
            self._changed.notify_all()

    def close(self) -> None:
        """End the footage here. The server then finishes its open tracks."""
        with self._changed:
            self.is_open = False
            self._changed.notify_all()

    def opening(self) -> pb.Open:
        opening = pb.Open()
        opening.CopyFrom(self._opening)
        return opening

    def requests(self, opening: pb.Open, call_ended: Callable[[], bool]) -> Iterator[pb.StreamCameraRequest]:
        number, skipped = opening.resume.packet, 0
        while not call_ended():
            with self._changed:
                skipped += max(self._backlog_start - number, 0)
                number = max(number, self._backlog_start)
                if number == self.packet_count:
                    if not self.is_open:
                        return
                    self._changed.wait(1)
                    continue
                request = pb.StreamCameraRequest(packet=self._backlog[number - self._backlog_start])
            number += 1
            # After a drop, the decoder can start again only at a key frame.
            if skipped and not request.packet.keyframe:
                skipped += 1
            else:
                request.packet.skipped, skipped = skipped, 0
                yield request

    def acknowledge(self, resume: pb.Resume) -> None:
        with self._changed:
            self._opening.resume.CopyFrom(resume)
            self._opening.camera_reconnected = False
            while self._backlog and self._backlog_start < resume.packet:
                self._drop_oldest()

    def unacknowledged(self) -> Unacknowledged:
        """Describe what would be lost if the feed were given up now."""
        with self._changed:
            resume, ticks_per_s, end_s = self._opening.resume, self._opening.packets.ticks_per_s, None
            if ticks_per_s and self._first_pts is not None and self._last_pts is not None:
                end_s = (self._last_pts - self._first_pts) / ticks_per_s
            return Unacknowledged(self.packet_count - resume.packet, resume.time_s, end_s)

    def _drop_oldest(self) -> None:
        self._backlog_bytes -= len(self._backlog.popleft().data)
        self._backlog_start += 1
