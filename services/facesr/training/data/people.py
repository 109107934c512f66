"""Packs bursts from a folder of videos and stills, with some people held out for validation."""

import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from facesr.training.data.bursts import make_burst
from facesr.training.data.labelled import FindFaces
from facesr.training.data.portraits import find_portraits
from facesr.training.data.shards import Record


def files_by_person(folder: Path) -> dict[str, list[Path]]:
    """Each entry of the folder is one person: a file, or a folder of files."""
    return {
        entry.name: sorted(p for p in entry.rglob("[!.]*") if p.is_file()) if entry.is_dir() else [entry]
        for entry in sorted(folder.glob("[!.]*"))
    }


def bursts_of(
    people: Iterable[tuple[str, list[Path]]], find_faces: FindFaces, each: int, files: int
) -> Iterator[Record]:
    """`each` bursts from each of a person's first `files` files; more where a file has many faces."""
    for name, paths in people:
        rng = np.random.default_rng(zlib.crc32(name.encode()))
        for path in paths[:files]:
            portraits = list(find_portraits(path, find_faces))
            for number in range(max(each, len(portraits) * (1 + each // 16)) if portraits else 0):
                yield make_burst(portraits[number % len(portraits)], rng)
