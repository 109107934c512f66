"""What every kind of input looks like to the pipeline."""

import hashlib
import os
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from facesr.media.picture import Frame
from facesr.record import SourceRecord

ASSUMED_FPS = 25.0


class Source(Protocol):
    record: SourceRecord
    """Filled in as the frames are read."""
    expected_frames: int | None
    """An estimate, for progress, from the first frame on."""

    def frames(self) -> Generator[Frame]:
        """Raises `InputError` if nothing can be read."""


@dataclass(frozen=True)
class Progress:
    source: str
    sources_done: int
    sources: int
    frames: int
    expected_frames: int | None
    faces: int


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def printable(name: str | Path) -> str:
    """A file name as valid Unicode, whatever bytes the file system holds."""
    return os.fsencode(name).decode(errors="backslashreplace")
