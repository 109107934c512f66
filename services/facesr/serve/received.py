"""Files that a client sent. They are stored under numbers, and the client's names are only labels."""

from collections.abc import Iterable
from pathlib import Path

from facesr.core.errors import LimitError
from facesr.core.settings import Settings
from facesr.video.inputs import claim_name, file_source, natural_order
from facesr.video.sequence import Stills
from facesr.video.source import Source


def check_name(name: str, *, max_length: int = 1024) -> str:
    """Return the label for a client's name, which may have up to `max_length` characters."""
    if len(name) > max_length:
        raise LimitError(f"a name is past the limit of {max_length} characters")
    return name or "unnamed"


def source_names(names: Iterable[str]) -> list[str]:
    taken: set[str] = set()
    return [claim_name(name, taken) for name in names]


def frame_order(names: list[str]) -> list[int]:
    return sorted(range(len(names)), key=lambda index: natural_order(Path(names[index])))


class Received:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._names: dict[Path, str] = {}

    def add(self, name: str) -> Path:
        """Return the path at which to write the next file."""
        path = self._folder / f"{len(self._names):06d}"
        self._names[path] = check_name(name)
        return path

    def each(self, settings: Settings) -> list[Source]:
        names = source_names(self._names.values())
        return [file_source(path, name, settings) for path, name in zip(self._names, names, strict=True)]

    def as_sequence(self, settings: Settings, name: str | None = None) -> Source:
        paths, names = list(self._names), list(self._names.values())
        order = frame_order(names)
        names = [names[index] for index in order]
        return Stills(
            [paths[index] for index in order], name or f"{names[0]} to {names[-1]}", settings, names
        )

    def relabelled(self, message: str) -> str:
        """Replace the path at the start of an error message with the client's name for the file."""
        path, colon, rest = message.partition(": ")
        return f"{self._names.get(Path(path), path)}{colon}{rest}"
