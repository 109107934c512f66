"""What every kind of input looks like to the pipeline."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Protocol

from facesr.core.frames import Frame
from facesr.core.records import SourceRecord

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
