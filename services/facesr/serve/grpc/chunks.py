"""The sources that arrive as chunks of bytes: a container file, or stills."""

import hashlib
import io
import tempfile
from collections.abc import Generator, Iterable
from pathlib import Path
from typing import Any

from facesr.core.errors import InputError
from facesr.core.frames import Frame
from facesr.core.records import SourceRecord
from facesr.core.settings import Settings
from facesr.serve.grpc.packet_queue import Item
from facesr.serve.received import Received
from facesr.v1 import faces_pb2 as pb
from facesr.video.container import Video

_BLOCK = 2**20


class Pipe(io.RawIOBase):
    """Presents the chunks as a file that is read once. A chunk is taken only when it is needed."""

    def __init__(self, items: Iterable[Item]) -> None:
        self._items, self._rest = iter(items), memoryview(b"")
        self.hash, self.received = hashlib.sha256(), 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._rest and (item := next(self._items, None)):
            self._rest = memoryview(item.data)
            self.hash.update(item.data)
            self.received += len(item.data)
        count = min(len(buffer), len(self._rest))
        buffer[:count], self._rest = self._rest[:count], self._rest[count:]
        return count

    def finish(self, size: int) -> None:
        """Read the remaining chunks, and check that the announced number of bytes arrived."""
        while self.received <= size and self.read(_BLOCK):
            pass
        if self.received != size:
            raise InputError(f"the stream announced {size} bytes and sent {self.received}")


class Spool(io.RawIOBase):
    """Makes a pipe seekable, as an MP4 needs, by keeping what has been read on disk."""

    def __init__(self, pipe: Pipe, size: int, disk: io.BufferedRandom) -> None:
        self._pipe, self._size, self._disk = pipe, size, disk
        self._position = self._spooled = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        self._position = max(offset + (0, self._position, self._size)[whence], 0)
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        self._disk.seek(self._spooled)
        while self._spooled < min(self._position + len(buffer), self._size) and (
            data := self._pipe.read(_BLOCK)
        ):
            self._spooled += self._disk.write(data)
        self._disk.seek(self._position)
        count = self._disk.readinto(buffer)
        self._position += count
        return count


class ContainerSource:
    def __init__(self, opening: pb.Open, items: Iterable[Item], folder: Path, settings: Settings) -> None:
        self._pipe, self._size = Pipe(items), opening.container.size
        self._disk = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        file = Spool(self._pipe, self._size, self._disk) if self._size else self._pipe
        self._video = Video(file, opening.name, settings)
        self.record = self._video.record
        self.record.kind = "camera" if opening.live else "video"
        self.expected_frames: int | None = None

    def frames(self) -> Generator[Frame]:
        with self._disk:
            for frame in self._video.frames():
                self.expected_frames = self._video.expected_frames
                yield frame
        if self._size:
            self._pipe.finish(self._size)
            self.record.sha256 = self._pipe.hash.hexdigest()


class StillsSource:
    def __init__(self, opening: pb.Open, items: Iterable[Item], folder: Path, settings: Settings) -> None:
        self._pipe, self._received = Pipe(items), Received(folder)
        self._sizes = {self._received.add(file.name): file.size for file in opening.stills.files}
        self._stills = self._received.as_sequence(settings, opening.name)
        self.record: SourceRecord = self._stills.record
        self.expected_frames = self._stills.expected_frames

    def frames(self) -> Generator[Frame]:
        for path, size in self._sizes.items():
            with path.open("wb") as file:
                while data := self._pipe.read(min(size - file.tell(), _BLOCK)):
                    file.write(data)
        self._pipe.finish(sum(self._sizes.values()))
        try:
            yield from self._stills.frames()
        except InputError as error:
            raise InputError(self._received.relabelled(str(error))) from error
