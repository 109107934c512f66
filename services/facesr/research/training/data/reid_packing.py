"""Packs data for the re-identification network: faces with their landmarks, and non-faces.

A record holds many crops in one tall JPEG, because tens of thousands of small arrays are slow to read.
"""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from itertools import batched

import cv2
import numpy as np

from facesr.comparison.gallery import Person
from facesr.core import boxes
from facesr.core.arrays import Floats, Indices, Pixels
from facesr.core.errors import InputError
from facesr.research.training.data.labelled import FindFaces, clear_of, read_pictures
from facesr.research.training.data.portraits import Portrait
from facesr.research.training.data.shards import Record

MARGIN = 1.4
"""A packed crop's side is this many times the longer side of the face's box."""
SIDE_PX = 112
UNKNOWN_PERSON = -1


@dataclass(frozen=True)
class ReidPacking:
    """Every size is that of a box's longer side."""

    search_px: int = 96
    """A portrait is searched at this size, with a border, because a tight crop hides a face's outline."""
    min_score: float = 0.5
    """A portrait in which no face scores this much is left out."""
    min_identity_px: int = 48
    """The teacher embeds faces from this size up. Smaller ones only show what a face looks like."""
    min_px: int = 12
    small_faces_per_picture: int = 4
    random_boxes_per_picture: int = 3
    largest_random_px: int = 160
    frame_step: int = 25
    """One frame in this many is taken from a video of a person."""
    crops_per_record: int = 256
    jpeg_quality: int = 88


PACKING = ReidPacking()


def portrait_crops(people: Iterable[Person], find_faces: FindFaces, files: int) -> Iterator[Record]:
    """Yield the face nearest the middle of each of a person's first `files` pictures."""
    for _, paths in people:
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
                # Names recur between folders: each of FairFace's has a 1.jpg.
                yield packed_crop(rgb, box, landmarks, zlib.crc32(bytes(paths[0])))


def scene_crops(pictures: Iterable[Record]) -> Iterator[Record]:
    """Yield faces, false alarms and random patches of background from a detector's pack."""
    rng = np.random.default_rng(0)
    for picture in pictures:
        rgb = np.asarray(cv2.imdecode(picture["jpeg"], cv2.IMREAD_COLOR_RGB))
        xyxy, landmarks = picture["xyxy"], picture["landmarks"]
        sides_px = boxes.extent(xyxy).max(axis=1)
        usable = ~picture["ignored"] & (sides_px >= PACKING.min_px)
        large = usable & (sides_px >= PACKING.min_identity_px) & np.isfinite(landmarks).all(axis=(1, 2))
        for row in np.flatnonzero(large):
            yield packed_crop(rgb, xyxy[row], landmarks[row])
        for box in rng.permutation(xyxy[usable & ~large])[: PACKING.small_faces_per_picture]:
            yield packed_crop(rgb, box)

        count = PACKING.random_boxes_per_picture
        middles = rng.random((count, 2)) * rgb.shape[1::-1]
        octaves = rng.uniform(np.log2(PACKING.min_px), np.log2(PACKING.largest_random_px), (count, 1))
        background = clear_of(boxes.around(middles, 2**octaves), xyxy)
        for false_alarm, found in (False, background), (True, picture.get("false_alarms", xyxy[:0])):
            for box in found[boxes.extent(found).max(axis=1) >= PACKING.min_px]:
                yield packed_crop(rgb, box) | {
                    "is_face": np.array(False),
                    "false_alarm": np.array(false_alarm),
                }


def stacked(crops: Iterable[Record]) -> Iterator[Record]:
    for group in batched(crops, PACKING.crops_per_record, strict=False):
        record = {key: np.stack([crop[key] for crop in group]) for key in group[0]}
        column = record["pixels"].reshape(-1, SIDE_PX, 3)[..., ::-1]
        options = [cv2.IMWRITE_JPEG_QUALITY, PACKING.jpeg_quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
        yield record | {"pixels": cv2.imencode(".jpg", column, options)[1]}


def packed_crop(
    rgb: Pixels, box: Floats, landmarks: Floats | None = None, person: int = UNKNOWN_PERSON
) -> Record:
    reach_px = MARGIN * boxes.extent(box).max() / 2
    points = np.zeros((5, 2)) if landmarks is None else (landmarks - boxes.centre(box)) / reach_px
    return {
        "pixels": Portrait([rgb], box).square(MARGIN, SIDE_PX),
        "landmarks": points.astype(np.float32),
        "is_face": np.array(True),
        "false_alarm": np.array(False),
        "person": np.array(person),
        "identifiable": np.array(landmarks is not None),
    }


@dataclass(frozen=True)
class PackedCrops:
    """The records of one or more packs, joined. Each array has a row for each crop."""

    pixels: Pixels
    landmarks: Floats
    """They run from -1 to 1 across the crop, and are zero where it is not `identifiable`."""
    is_face: Indices
    false_alarm: Indices
    person: Indices
    identifiable: Indices
    """The crop shows a face that is large enough for the teacher."""

    @classmethod
    def read(cls, records: Iterable[Record]) -> PackedCrops:
        stacks = list(records)
        if not all("identifiable" in stack for stack in stacks):
            raise InputError("the reid network's data must be packed by `facesr dataset reid`")
        for stack in stacks:
            column = np.asarray(cv2.imdecode(stack["pixels"], cv2.IMREAD_COLOR_RGB))
            stack["pixels"] = column.reshape(-1, SIDE_PX, SIDE_PX, 3)
        return cls(**{it.name: np.concatenate([stack[it.name] for stack in stacks]) for it in fields(cls)})
