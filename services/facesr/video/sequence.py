"""Stills as a source: one picture, or numbered frames."""

import hashlib
from collections.abc import Generator, Iterable
from pathlib import Path

from facesr.core.errors import InputError
from facesr.core.frames import Frame, FrameTime, Picture
from facesr.core.records import SourceRecord
from facesr.core.settings import Settings
from facesr.files import file_sha256, printable
from facesr.video.source import ASSUMED_FPS
from facesr.video.stills import read_still


def sequence_sha256(hashes: Iterable[str]) -> str:
    return hashlib.sha256("".join(hashes).encode()).hexdigest()


class Stills:
    def __init__(
        self, paths: list[Path], name: str, settings: Settings, names: list[str] | None = None
    ) -> None:
        """`names` are the files' own, where they are stored under others."""
        self._names = names or [printable(path.name) for path in paths]
        self.record = SourceRecord(name=name, kind="still")
        self.expected_frames: int | None = len(paths)
        self.paths, self._fps = paths, settings.fps or ASSUMED_FPS
        self._start_s, self._end_s = settings.start_s, settings.end_s
        if len(paths) > 1:
            self.record.kind, self.record.assumed_fps = "sequence", self._fps
            self.record.files = self._names

    def frames(self, first: int = 0) -> Generator[Frame]:
        record, hashes, errors = self.record, [], []
        for index, path in enumerate(self.paths[first:], first):
            try:
                still = read_still(path)
            except InputError as error:
                errors.append(error)
                record.undecoded_packets += 1
                continue
            hashes.append(file_sha256(path))
            picture = Picture.from_rgb(still.rgb)
            if not record.frames:
                record.width, record.height = picture.width, picture.height
                record.exif_orientation = still.exif_orientation
            if still.pages > 1:
                record.ended_early = f"only the first of {still.pages} pages of {self._names[index]} was read"
            record.frames += 1
            time_s = index / self._fps
            if len(self.paths) == 1 or (self._start_s or 0) <= time_s <= (self._end_s or time_s):
                yield Frame(picture, FrameTime(index, time_s, time_s), standalone=True)
        if errors and not hashes:
            raise errors[0]
        if record.kind == "still" and hashes:
            record.sha256 = hashes[0]
        else:
            record.sha256 = sequence_sha256(hashes)
            record.duration_s = len(self.paths) / self._fps
