"""Packs faces with their owners' numbers, for FaceLoss's embedder."""

import zlib
from collections.abc import Iterable, Iterator

import numpy as np

from facesr.core import boxes
from facesr.identity.gallery import Person
from facesr.research.training.data.labelled import FindFaces
from facesr.research.training.data.portraits import find_portraits
from facesr.research.training.data.shards import Record

MARGIN = 1.5
"""A packed picture's side is this many times the longer side of the face's box."""
SIDE_PX = 88


def faces_of(people: Iterable[Person], find_faces: FindFaces, files: int) -> Iterator[Record]:
    """Yield the largest face in each of a person's first `files` files."""
    for name, paths in people:
        for path in paths[:files]:
            if portrait := max(
                find_portraits(path, find_faces), key=lambda p: boxes.size(p.face), default=None
            ):
                yield {
                    "face": portrait.square(MARGIN, SIDE_PX),
                    "person": np.array(zlib.crc32(name.encode())),
                }
