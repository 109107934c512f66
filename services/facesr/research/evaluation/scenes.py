"""Scores a result against a scene's truth: who got a still, and whether any mixes two people."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from facesr.cases.manifest import FaceRecord
from facesr.core import boxes
from facesr.core.records import FrameRecord

_SAME_FACE_IOU = 0.3
_HIDDEN_SHARE = 0.5


@dataclass(frozen=True)
class Sighting:
    person: str
    box: list[float]
    covered: float


def read_truth(path: Path) -> dict[int, list[Sighting]]:
    """By frame, from a JSON line a face a frame: `frame`, `person`, `box` and `covered`."""
    truth = defaultdict(list)
    for row in map(json.loads, path.read_text().splitlines()):
        truth[row["frame"]].append(Sighting(row["person"], row["box"], row["covered"]))
    return dict(truth)


def people_in(frame: FrameRecord, truth: dict[int, list[Sighting]]) -> set[str]:
    """Whose face the box shows: the best match, and whoever is in front if that one is mostly hidden."""
    present = truth.get(frame.index, [])
    overlap = boxes.iou(np.array([frame.box]), np.array([s.box for s in present]).reshape(-1, 4))[0]
    if overlap.max(initial=0) < _SAME_FACE_IOU:
        return set()
    best = present[overlap.argmax()]
    if best.covered > _HIDDEN_SHARE:
        return {sighting.person for sighting, shared in zip(present, overlap, strict=True) if shared > 0}
    return {best.person}


def people_shown(face: FaceRecord, truth: dict[int, list[Sighting]]) -> set[str]:
    return set().union(*(people_in(frame, truth) for frame in face.frames))


def score_scene(faces: list[FaceRecord], truth: dict[int, list[Sighting]]) -> Counter[str]:
    shown = [people_shown(face, truth) for face in faces]
    single = [person for people in shown if len(people) == 1 for person in people]
    return Counter(
        people=len({sighting.person for present in truth.values() for sighting in present}),
        found=len(set(single)),
        stills=len(faces),
        mixed=sum(len(people) > 1 for people in shown),
        no_face=sum(not people for people in shown),
        repeats=len(single) - len(set(single)),
    )
