"""Packs bursts from a folder of videos and stills, with some people held out for validation."""

import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from facesr.comparison.gallery import Person, files_by_person
from facesr.core.errors import InputError
from facesr.files import printable
from facesr.research.evaluation.splits import held_out
from facesr.research.training.data.bursts import BURST_PX, Burst, Kind, make_burst
from facesr.research.training.data.labelled import FindFaces
from facesr.research.training.data.portraits import filtered_as_in_the_paper, find_portraits
from facesr.upscaling.mlfdb import read_burst, read_label, read_notes, write_burst


def split_people(folder: Path) -> tuple[list[Person], list[Person]]:
    """Return the training and the validation people: one in 16 by name, but at least one of four."""
    everyone = files_by_person(folder)
    held = [person for person in everyone if held_out(person[0])] or everyone[3:][-1:]
    names = {name for name, _ in held}
    return [person for person in everyone if person[0] not in names], held


def bursts_of(
    people: Iterable[Person], find_faces: FindFaces, recipe: Kind, each: int, files: int
) -> Iterator[Burst]:
    """Yield `each` bursts from each of a person's first `files` files, or more if a file has many faces."""
    for name, paths in people:
        rng = np.random.default_rng(zlib.crc32(name.encode()))
        for path in paths[:files]:
            portraits = find_portraits(path, find_faces)
            if recipe == "paper":
                portraits = filtered_as_in_the_paper(portraits, find_faces)
            for number in range(max(each, len(portraits) * (1 + each // 16)) if portraits else 0):
                burst = make_burst(portraits[number % len(portraits)], recipe, rng)
                burst.notes["person"] = printable(name)
                yield burst


def also_written(bursts: Iterable[Burst], folder: Path) -> Iterator[Burst]:
    """Yield the same bursts, and write each in MLFDB's layout for `facesr evaluate bursts`."""
    for number, burst in enumerate(bursts, start=1):
        write_burst(folder / str(number), burst.frames, burst.label, burst.notes)
        yield burst


def read_mlfdb(folders: Iterable[Path]) -> Iterator[Burst]:
    for folder in folders:
        frames, anchor = read_burst(folder)
        label = read_label(folder, frames[anchor])
        if any(frame.shape[:2] != (BURST_PX, BURST_PX) for frame in frames):
            raise InputError(f"{folder}: frames for training must be {BURST_PX} px square")
        yield Burst(frames, label, {"recipe": read_notes(folder).get("recipe", "paper")}, anchor=anchor)
