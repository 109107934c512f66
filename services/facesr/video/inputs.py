"""Turns what the user named into sources: files, folders and cameras."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from os import PathLike, fspath
from pathlib import Path

from facesr.core.errors import InputError
from facesr.core.settings import Settings
from facesr.files import printable
from facesr.video.container import Video
from facesr.video.rtsp import camera_name, is_camera
from facesr.video.sequence import Stills
from facesr.video.source import Source
from facesr.video.stills import is_still

Location = str | PathLike[str]

_NUMBERED = re.compile(r"(.*?)([0-9]+)([^0-9]*)")
_MIN_SEQUENCE = 3
_NOT_FOOTAGE = {
    ".txt",
    ".log",
    ".ini",
    ".xml",
    ".json",
    ".jsonl",
    ".csv",
    ".md",
    ".html",
    ".pdf",
    ".srt",
    ".smi",
    ".db",
    ".exe",
    ".dll",
}
"""What recorders put beside an export. In a folder these are passed over; anything else is tried."""


def natural_order(path: Path) -> list[str | int]:
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", path.name))]


def find_sources(inputs: Location | Iterable[Location], settings: Settings) -> list[Source]:
    """One source per video, camera, still or run of numbered frames, each with its own name."""
    sources: list[Source] = []
    locations = [inputs] if isinstance(inputs, str | PathLike) else inputs
    for given in dict.fromkeys(fspath(location) for location in locations):
        path = Path(given)
        if is_camera(given):
            sources.append(Video(given, camera_name(given), settings))
        elif path.is_dir():
            found = list(_in_folder(path, path, settings))
            if not found:
                raise InputError(f"{path}: the folder holds no video or picture")
            sources += found
        else:
            sources.append(file_source(path, printable(path.name), settings))
    if not sources:
        raise InputError("no input was given")
    taken: set[str] = set()
    for source in sources:
        source.record.name = claim_name(source.record.name, taken)
    return sources


def claim_name(name: str, taken: set[str]) -> str:
    """The name, or the first of "name (2)", "name (3)" and so on that is free."""
    claimed, copy = name, 1
    while claimed in taken:
        copy += 1
        claimed = f"{name} ({copy})"
    taken.add(claimed)
    return claimed


def file_source(path: Path, name: str, settings: Settings) -> Source:
    return Stills([path], name, settings) if is_still(path) else Video(path, name, settings)


def _in_folder(folder: Path, root: Path, settings: Settings) -> Iterator[Source]:
    try:
        entries = sorted((e for e in folder.iterdir() if not e.name.startswith(".")), key=natural_order)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    # An earlier result's pictures are not footage.
    holds_result = (folder / "manifest.json").exists()
    runs: dict[object, list[Path]] = defaultdict(list)
    for entry in entries:
        if entry.is_dir():
            if not entry.is_symlink() and not (holds_result and entry.name == "faces"):
                yield from _in_folder(entry, root, settings)
        elif entry.suffix.lower() not in _NOT_FOOTAGE:
            numbered = _NUMBERED.fullmatch(entry.stem) if is_still(entry) else None
            runs[(numbered[1], numbered[3], entry.suffix) if numbered else entry].append(entry)
    for paths in runs.values():
        names = [printable(path.relative_to(root).as_posix()) for path in paths]
        if len(paths) >= _MIN_SEQUENCE:
            yield Stills(paths, f"{names[0]} to {printable(paths[-1].name)}", settings)
        else:
            yield from (file_source(path, name, settings) for path, name in zip(paths, names, strict=True))
