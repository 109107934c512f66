"""Scores a result against a scene's truth: who got a still, and whether any mixes two people."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from facesr.cases.manifest import FaceRecord, Manifest
from facesr.cases.restoring import restore
from facesr.core import boxes
from facesr.core.errors import InputError
from facesr.core.records import FrameRecord, ObservationRecord
from facesr.core.settings import Settings


@dataclass(frozen=True)
class Sighting:
    """One person's true box in one frame."""

    person: str
    box: list[float]
    covered: float
    """This share of the face is occluded."""


def read_truth(path: Path, scale: float = 1) -> dict[int, list[Sighting]]:
    """Return the sightings by frame index.

    Each line of JSON has `frame`, `person` and `box`, and may have `covered`. `scale` resizes the boxes.
    """
    truth = defaultdict(list)
    for row in map(json.loads, path.read_text().splitlines()):
        box = [scale * edge for edge in row["box"]]
        truth[row["frame"]].append(Sighting(row["person"], box, row.get("covered", 0)))
    return dict(truth)


def people_in(
    frame: FrameRecord | ObservationRecord,
    truth: dict[int, list[Sighting]],
    min_iou: float = 0.3,
    max_covered: float = 0.5,
) -> set[str]:
    """Return whose face the frame's box shows: the person with the highest IoU, if that reaches `min_iou`.

    If more than `max_covered` of her face is occluded, the box also shows everyone else whom it overlaps.
    """
    present = truth.get(frame.index, [])
    ious = boxes.iou(np.array([frame.box]), np.array([each.box for each in present]).reshape(-1, 4))[0]
    if ious.max(initial=0) < min_iou:
        return set()
    best = present[ious.argmax()]
    if best.covered > max_covered:
        return {sighting.person for sighting, iou in zip(present, ious, strict=True) if iou > 0}
    return {best.person}


def people_shown(face: FaceRecord, truth: dict[int, list[Sighting]]) -> set[str]:
    return set().union(*(people_in(frame, truth) for frame in face.frames))


def score_scene(
    faces: list[FaceRecord], truth: dict[int, list[Sighting]], fps: float, slack_s: float = 0.7
) -> Counter[str]:
    """Count the people, those with a still, and the stills that are mixed, of nobody, or repeats.

    A record is `joined` if it begins or ends on someone else's face, and `mistimed` if it reaches more than
    `slack_s` outside the person's labelled time.
    """
    shown = [people_shown(face, truth) for face in faces]
    single = [person for people in shown if len(people) == 1 for person in people]
    times_s = defaultdict[str, list[float]](list)
    for index, present in sorted(truth.items()):
        for sighting in present:
            times_s[sighting.person].append(index / fps)
    owned = [(face, min(people)) for face, people in zip(faces, shown, strict=True) if len(people) == 1]
    return Counter(
        people=len(times_s),
        found=len(set(single)),
        stills=len(faces),
        mixed=sum(len(people) > 1 for people in shown),
        no_face=sum(not people for people in shown),
        repeats=len(single) - len(set(single)),
        joined=sum(_ends_on_another(face, person, truth) for face, person in owned),
        mistimed=sum(
            max(times_s[person][0] - face.first_time_s, face.last_time_s - times_s[person][-1]) > slack_s
            for face, person in owned
        ),
    )


def score_people(manifest: Manifest, truths: Mapping[str, dict[int, list[Sighting]]]) -> Counter[str]:
    """Count the groups in `people` that hold a labelled person, and those that hold two.

    `truths` has the sightings of each source, by its name.
    """
    shown = {face.id: people_shown(face, truths[face.source]) for face in manifest.faces}
    groups = [set[str]().union(*(shown[face_id] for face_id in it.faces)) for it in manifest.people or ()]
    return Counter(
        groups=sum(map(bool, groups)),
        mixed_groups=sum(len(people) > 1 for people in groups),
        doubtful=len(manifest.doubtful),
    )


def score_folder(folder: Path, settings: Settings) -> list[dict[str, object]]:
    """Return a row for each labelled video and each copy of one, and a row for the videos as one case."""
    videos = [truth.with_suffix(".mp4") for truth in sorted(folder.glob("*.jsonl"))]
    if not videos:
        raise InputError(f"{folder} holds no .jsonl truth files")
    rows: list[dict[str, object]] = []
    for video in videos:
        score, width = _score_case({video: video}, settings)
        rows.append({"scene": video.stem, **score})
        for copy in sorted(folder.glob("*.mp4")):
            if copy.stem.startswith(f"{video.stem}-") and copy not in videos:
                rows.append({"scene": copy.stem, **_score_case({copy: video}, settings, width)[0]})
    if len(videos) > 1:
        rows.append({"scene": "as one case", **_score_case({it: it for it in videos}, settings)[0]})
    return rows


def _score_case(labelled: dict[Path, Path], settings: Settings, width: int = 0) -> tuple[Counter[str], int]:
    """Score videos, each by the truth of its `labelled` one of this `width`. Return the first's width too."""
    with TemporaryDirectory() as out:
        manifest = restore(list(labelled), out, settings)
    if manifest.failures:
        raise InputError(manifest.failures[0].error)
    score, truths = Counter[str](), {}
    for source, video in zip(manifest.sources, labelled.values(), strict=True):
        truths[source.name] = read_truth(video.with_suffix(".jsonl"), source.width / (width or source.width))
        faces = [face for face in manifest.faces if face.source == source.name]
        score.update(score_scene(faces, truths[source.name], source.frames / source.duration_s))
    score.update(score_people(manifest, truths))
    return score, manifest.sources[0].width


def _ends_on_another(face: FaceRecord, person: str, truth: dict[int, list[Sighting]]) -> bool:
    ends = (people_in(seen, truth) for seen in (face.first_seen, face.last_seen) if seen)
    return any(people and person not in people for people in ends)
