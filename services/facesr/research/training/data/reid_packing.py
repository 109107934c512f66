"""Packs data for the re-identification network: faces with a teacher's embeddings, and non-faces.

A record holds many crops, stacked, because tens of thousands of small arrays are slow to read.
"""

import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import batched

import cv2
import numpy as np

from facesr.core import boxes
from facesr.core.arrays import Floats, Pixels
from facesr.identity.gallery import Person
from facesr.research.training.data.faces import MARGIN, SIDE_PX
from facesr.research.training.data.labelled import FindFaces, clear_of, read_pictures
from facesr.research.training.data.portraits import Portrait
from facesr.research.training.data.shards import Record

Embed = Callable[[Pixels, Floats], Floats]
"""Returns the teacher's embedding of the face with the given landmarks."""

UNKNOWN_PERSON = -1


@dataclass(frozen=True)
class ReidPacking:
    """Every size is that of a box's longer side."""

    search_px: int = 96
    """A portrait is searched at this size, with a border, because a tight crop hides a face's outline."""
    min_score: float = 0.5
    """A portrait in which no face scores this much is left out."""
    min_identity_px: int = 56
    """The teacher embeds faces from this size up. Smaller ones only show what a face looks like."""
    min_px: int = 12
    small_faces_per_picture: int = 5
    random_boxes_per_picture: int = 5
    largest_random_px: int = 160
    frame_step: int = 25
    """One frame in this many is taken from a video of a person."""
    crops_per_record: int = 256


PACKING = ReidPacking()


def portrait_crops(
    people: Iterable[Person], find_faces: FindFaces, embed: Embed, files: int
) -> Iterator[Record]:
    """Yield the face nearest the middle of each of a person's first `files` pictures."""
    for name, paths in people:
        for rgb in read_pictures(paths[:files], PACKING.frame_step):
            scale, border = PACKING.search_px / max(rgb.shape), PACKING.search_px // 6
            small = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            found = find_faces(cv2.copyMakeBorder(small, border, border, border, border, cv2.BORDER_CONSTANT))
            found = found[found.score >= PACKING.min_score].moved(1 / scale, -border / scale)
            found = found[boxes.extent(found.xyxy).max(axis=1) >= PACKING.min_identity_px]
            if len(found):
                middle = np.array(rgb.shape[1::-1]) / 2
                nearest = np.linalg.norm(boxes.centre(found.xyxy) - middle, axis=1).argmin()
                box, landmarks = found.xyxy[nearest], found.landmarks[nearest]
                yield _crop(rgb, box, landmarks, embed(rgb, landmarks), zlib.crc32(name.encode()))


def scene_crops(pictures: Iterable[Record], embed: Embed) -> Iterator[Record]:
    """Yield faces, false alarms and random patches of background from a detector's pack."""
    rng = np.random.default_rng(0)
    for picture in pictures:
        rgb = np.asarray(cv2.imdecode(picture["jpeg"], cv2.IMREAD_COLOR_RGB))
        xyxy, landmarks = picture["xyxy"], picture["landmarks"]
        sides_px = boxes.extent(xyxy).max(axis=1)
        usable = ~picture["ignored"] & (sides_px >= PACKING.min_px)
        embedded = usable & (sides_px >= PACKING.min_identity_px) & np.isfinite(landmarks).all(axis=(1, 2))
        for row in np.flatnonzero(embedded):
            yield _crop(rgb, xyxy[row], landmarks[row], embed(rgb, landmarks[row]))
        for box in rng.permutation(xyxy[usable & ~embedded])[: PACKING.small_faces_per_picture]:
            yield _crop(rgb, box)

        count = PACKING.random_boxes_per_picture
        middles = rng.random((count, 2)) * rgb.shape[1::-1]
        octaves = rng.uniform(np.log2(PACKING.min_px), np.log2(PACKING.largest_random_px), (count, 1))
        background = clear_of(boxes.around(middles, 2**octaves), xyxy)
        for false_alarm, found in (False, background), (True, picture.get("false_alarms", xyxy[:0])):
            for box in found[boxes.extent(found).max(axis=1) >= PACKING.min_px]:
                yield _crop(rgb, box) | {"is_face": np.array(False), "false_alarm": np.array(false_alarm)}


def stacked(crops: Iterable[Record]) -> Iterator[Record]:
    """Yield the crops in stacks. `embedding` joins the embeddings of those that are `embedded`."""
    for group in batched(crops, PACKING.crops_per_record, strict=False):
        record = {key: np.stack([crop[key] for crop in group]) for key in group[0] if key != "embedding"}
        yield record | {"embedding": np.concatenate([crop["embedding"] for crop in group])}


def _crop(
    rgb: Pixels,
    box: Floats,
    landmarks: Floats | None = None,
    embedding: Floats | None = None,
    person: int = UNKNOWN_PERSON,
) -> Record:
    side_px = boxes.extent(box).max()
    points = np.zeros((5, 2)) if landmarks is None else (landmarks - boxes.centre(box)) / (MARGIN * side_px)
    return {
        "pixels": Portrait([rgb], box).square(MARGIN, SIDE_PX),
        "side_px": np.array(side_px, np.float32),
        "landmarks": ((points + 0.5) * SIDE_PX).astype(np.float32),
        "is_face": np.array(True),
        "false_alarm": np.array(False),
        "person": np.array(person),
        "embedded": np.array(embedding is not None),
        "embedding": np.array([] if embedding is None else embedding, np.float16),
    }
