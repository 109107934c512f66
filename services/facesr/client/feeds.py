"""Footage on its way to a server, kept so that it can be sent again after a failure."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Protocol

from facesr.core.errors import InputError
from facesr.files import printable
from facesr.v1 import faces_pb2 as pb
from facesr.v1 import wire
from facesr.video.limits import check_readable
from facesr.video.stills import is_still

_CHUNK = 2**18
_BACKLOG_BYTES = 64 * 2**20


class Feed(Protocol):
    @property
    def goes_on(self) -> bool:
        """More footage will come, so there is no giving up."""

    def opening(self) -> pb.Open: ...

    def requests(self, opening: pb.Open, over: Callable[[], bool]) -> Iterator[pb.StreamCameraRequest]:
        """What follows the opening, until the footage ends or the call is `over`."""

    def acknowledge(self, resume: pb.Resume) -> None: ...


class FileFeed:
    """A video, a still, or stills that are frames of one video. After a failure it starts again."""

    goes_on = False

    def __init__(self, *paths: str | PathLike[str], name: str | None = None) -> None:
        self._paths: Sequence[Path] = [Path(path) for path in paths]
        self._name = name or printable(self._paths[0].name)

    def opening(self) -> pb.Open:
        if len(self._paths) == 1:
            check_readable(self._paths[0])
        # A recorder may still be writing. The file is taken as it stands now.
        self._sizes = {path: path.stat().st_size for path in self._paths}
        if len(self._paths) == 1 and not is_still(self._paths[0]):
            return pb.Open(name=self._name, container=pb.Container(size=self._sizes[self._paths[0]]))
        files = [pb.Stills.File(name=printable(path.name), size=size) for path, size in self._sizes.items()]
        return pb.Open(name=self._name, stills=pb.Stills(files=files))

    def requests(self, opening: pb.Open, over: Callable[[], bool]) -> Iterator[pb.StreamCameraRequest]:
        for path, size in self._sizes.items():
            with path.open("rb") as file:
                while not over() and (chunk := file.read(min(_CHUNK, size - file.tell()))):
                    yield pb.StreamCameraRequest(chunk=chunk)

    def acknowledge(self, resume: pb.Resume) -> None:
        pass


class PacketFeed:
    """A live camera's encoded frames. One thread pushes them while another runs `Client.stream`.

    Up to 64 MB is kept until the server acknowledges it. Past that, the oldest is dropped and counted.
    """

    def __init__(
        self,
        name: str,
        codec: str,
        *,
        extradata: bytes = b"",
        ticks_per_s: int = 90_000,
        pixel_aspect: float = 1,
        camera_reconnected: bool = False,
    ) -> None:
        """`codec` is "h264", "hevc" or "mjpeg"."""
        known = {its_name: value for value, its_name in wire.CODECS.items()}
        if codec not in known:
            raise InputError(f"{name}: it sends {codec}; set the camera to H.264, H.265 or MJPEG")
        packets = pb.Packets(
            codec=known[codec], extradata=extradata, ticks_per_s=ticks_per_s, pixel_aspect=pixel_aspect
        )
        self._opening = pb.Open(name=name, live=True, packets=packets, camera_reconnected=camera_reconnected)
        self._all_keyframes = codec == "mjpeg"
        self._backlog: deque[pb.Packet] = deque()
        self._first = self._bytes = 0
        """The number of the backlog's first packet, and the backlog's size."""
        self._changed = threading.Condition(threading.Lock())
        self.goes_on = True

    def push(self, data: bytes, pts: int | None, keyframe: bool = False) -> None:
        """Add the next packet, in decoding order. This never waits."""
        if len(data) > wire.MAX_MESSAGE_BYTES - 64:
            raise InputError(f"{self._opening.name}: a frame is over {wire.MAX_MESSAGE_BYTES // 2**20} MB")
        with self._changed:
            self._backlog.append(pb.Packet(data=data, pts=pts, keyframe=keyframe or self._all_keyframes))
            self._bytes += len(data)
            while self._bytes > _BACKLOG_BYTES:
                self._forget()
            self._changed.notify_all()

    def close(self) -> None:
        """The footage ends here."""
        with self._changed:
            self.goes_on = False
            self._changed.notify_all()

    def opening(self) -> pb.Open:
        opening = pb.Open()
        opening.CopyFrom(self._opening)
        return opening

    def requests(self, opening: pb.Open, over: Callable[[], bool]) -> Iterator[pb.StreamCameraRequest]:
        number, skipped = opening.resume.packet, 0
        while not over():
            with self._changed:
                skipped += max(self._first - number, 0)
                number = max(number, self._first)
                if number == self._first + len(self._backlog):
                    if not self.goes_on:
                        return
                    self._changed.wait(1)
                    continue
                request = pb.StreamCameraRequest(packet=self._backlog[number - self._first])
            number += 1
            if skipped and not request.packet.keyframe:
                skipped += 1
            else:
                request.packet.skipped, skipped = skipped, 0
                yield request

    def acknowledge(self, resume: pb.Resume) -> None:
        with self._changed:
            self._opening.resume.CopyFrom(resume)
            self._opening.camera_reconnected = False
            while self._backlog and self._first < resume.packet:
                self._forget()

    def _forget(self) -> None:
        self._bytes -= len(self._backlog.popleft().data)
        self._first += 1
