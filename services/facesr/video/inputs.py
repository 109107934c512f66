"""Turns the files, folders and camera URLs that the user named into sources."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from os import PathLike, fspath
from pathlib import Path

from facesr.core.errors import InputError
from facesr.core.settings import Settings
from facesr.files import printable
from facesr.video.camera_source import CameraSource
from facesr.video.camera_url import CameraUrl, is_camera, redact
from facesr.video.container import Video
from facesr.video.reconnect import ReconnectPolicy
from facesr.video.rtsp import RtspCamera
from facesr.video.sequence import Stills
from facesr.video.source import Source
from facesr.video.stills import is_still

Location = str | PathLike[str]

_NUMBERED = re.compile(r"(.*?)([0-9]+)([^0-9]*)")
_SIDECAR_SUFFIXES = {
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
"""Recorders put such files beside an export. In a folder they are skipped, and every other file is tried."""


def natural_order(path: Path) -> list[str | int]:
    """Return a sort key by which `frame9` comes before `frame10`."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", path.name))]


def find_sources(
    inputs: Location | Iterable[Location],
    settings: Settings,
    camera_ca: Location | None = None,
    reconnect: ReconnectPolicy | None = None,
) -> list[Source]:
    """Return a source for each video, camera, still and image sequence, each with a name of its own.

    `camera_ca` is a PEM file of the certificates to trust for `rtsps://`, in place of the system's.
    """
    sources: list[Source] = []
    locations = [inputs] if isinstance(inputs, str | PathLike) else inputs
    for given in dict.fromkeys(fspath(location) for location in locations):
        # A mistyped URL goes on as a missing file, whose name is printed and recorded.
        path = Path(redact(given))
        if is_camera(given):
            ca_file = Path(camera_ca) if camera_ca else None
            camera = RtspCamera(CameraUrl.parse(given), reconnect or ReconnectPolicy(), ca_file)
            sources.append(CameraSource(camera, settings))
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
    """Take and return the name, or the first of "name (2)", "name (3)" and so on that is free."""
    claimed, copy = name, 1
    while claimed in taken:
        copy += 1
        claimed = f"{name} ({copy})"
    taken.add(claimed)
    return claimed


def file_source(path: Path, name: str, settings: Settings) -> Source:
    return Stills([path], name, settings) if is_still(path) else Video(path, name, settings)


def _in_folder(folder: Path, root: Path, settings: Settings, min_sequence: int = 3) -> Iterator[Source]:
    """Yield the sources below a folder. `min_sequence` or more numbered stills are one image sequence."""
    try:
        entries = sorted((e for e in folder.iterdir() if not e.name.startswith(".")), key=natural_order)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    # The pictures of an earlier result, or of an interrupted run, are not footage.
    holds_result = (folder / "manifest.json").exists() or (folder / "journal" / "entries.jsonl").exists()
    sequences: dict[object, list[Path]] = defaultdict(list)
    for entry in entries:
        if entry.is_dir():
            if not entry.is_symlink() and not (holds_result and entry.name in ("faces", "journal")):
                yield from _in_folder(entry, root, settings, min_sequence)
        elif entry.suffix.lower() not in _SIDECAR_SUFFIXES:
            numbered = _NUMBERED.fullmatch(entry.stem) if is_still(entry) else None
            sequences[(numbered[1], numbered[3], entry.suffix) if numbered else entry].append(entry)
    for paths in sequences.values():
        names = [printable(path.relative_to(root).as_posix()) for path in paths]
        if len(paths) >= min_sequence:
            yield Stills(paths, f"{names[0]} to {printable(paths[-1].name)}", settings)
        else:
            yield from (file_source(path, name, settings) for path, name in zip(paths, names, strict=True))
