"""Stills as a source: one picture, or numbered frames."""

import hashlib
from collections.abc import Generator
from pathlib import Path

from facesr.errors import InputError
from facesr.media.picture import Frame, Moment, Picture
from facesr.media.source import ASSUMED_FPS, file_sha256, printable
from facesr.media.stills import read_still
from facesr.record import SourceRecord
from facesr.settings import Settings


class Stills:
    def __init__(
        self, paths: list[Path], name: str, settings: Settings, names: list[str] | None = None
    ) -> None:
        """`names` are the files' own, where they are stored under others."""
        self._names = names or [printable(path.name) for path in paths]
        self.record = SourceRecord(name=name, kind="still")
        self.expected_frames: int | None = len(paths)
        self.paths, self._fps = paths, settings.fps or ASSUMED_FPS
        if len(paths) > 1:
            self.record.kind, self.record.assumed_fps = "sequence", self._fps
            self.record.files = self._names

    def frames(self) -> Generator[Frame, None, None]:
        record, hashes, errors = self.record, [], []
        for index, path in enumerate(self.paths):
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
            yield Frame(picture, Moment(index, index / self._fps, index / self._fps), standalone=True)
        if not hashes:
            raise errors[0]
        if record.kind == "still":
            record.sha256 = hashes[0]
        else:
            record.sha256 = hashlib.sha256("".join(hashes).encode()).hexdigest()
            record.duration_s = len(self.paths) / self._fps
