"""Files that a client sent. They lie under numbers: a client's name for one is only ever a label."""

from collections.abc import Iterable
from pathlib import Path

from facesr.core.errors import LimitError
from facesr.core.settings import Settings
from facesr.video.inputs import claim_name, file_source, natural_order
from facesr.video.sequence import Stills
from facesr.video.source import Source

MAX_FILES = 10_000
_MAX_NAME = 1024


def check_name(name: str) -> str:
    if len(name) > _MAX_NAME:
        raise LimitError(f"a name is past the limit of {_MAX_NAME} characters")
    return name or "unnamed"


def source_names(names: Iterable[str]) -> list[str]:
    taken: set[str] = set()
    return [claim_name(name, taken) for name in names]


def frame_order(names: list[str]) -> list[int]:
    return sorted(range(len(names)), key=lambda place: natural_order(Path(names[place])))


class Received:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._names: dict[Path, str] = {}

    def add(self, name: str) -> Path:
        """Where to write the next file."""
        path = self._folder / f"{len(self._names):06d}"
        self._names[path] = check_name(name)
        return path

    def each(self, settings: Settings) -> list[Source]:
        names = source_names(self._names.values())
        return [file_source(path, name, settings) for path, name in zip(self._names, names, strict=True)]

    def as_sequence(self, settings: Settings, name: str | None = None) -> Source:
        paths, names = list(self._names), list(self._names.values())
        order = frame_order(names)
        names = [names[place] for place in order]
        return Stills(
            [paths[place] for place in order], name or f"{names[0]} to {names[-1]}", settings, names
        )

    def relabelled(self, message: str) -> str:
        """An error's message, with the client's name in place of the path that it starts with."""
        path, colon, rest = message.partition(": ")
        return f"{self._names.get(Path(path), path)}{colon}{rest}"
