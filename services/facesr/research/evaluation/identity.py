"""Do the stills of a scene look more like their owners' portraits than the camera's pixels do?"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from facesr.cases.restoring import restore
from facesr.core.arrays import Floats
from facesr.core.errors import InputError
from facesr.core.settings import Settings
from facesr.detection.finder import FaceFinder
from facesr.identity.compare import faces_in, shown_in_result
from facesr.identity.embedding import Encoder
from facesr.identity.gallery import files_by_person
from facesr.identity.matchers import MATCHERS, Shown
from facesr.research.evaluation.scenes import people_shown, read_truth

KINDS = ("original", "fused", "restored")
_LINE_UP = 5


def score_identity(scenes: Path, settings: Settings) -> list[dict[str, object]]:
    """`scenes/reference` has a portrait of each person, named as in the truth files."""
    finder, encoder = FaceFinder(), Encoder()
    portraits = {
        Path(name).stem: faces_in(paths[0], finder)[0]
        for name, paths in files_by_person(scenes / "reference")
    }
    stills = list(_stills(scenes, settings))
    if not stills or not portraits.keys() >= {person for person, _ in stills}:
        raise InputError(
            f"{scenes} needs videos, their .jsonl truth, and each person's portrait in reference/"
        )
    owners = np.array([list(portraits).index(person) for person, _ in stills])
    truths = np.array([encoder.of_face(face.rgb, face.box) for face in portraits.values()])[owners]
    matchers = {name: make(enumerate(portraits.values())) for name, make in MATCHERS.items()}
    rows = []
    for kind in KINDS:
        faces = [pictures[kind] for _, pictures in stills]
        apart = np.linalg.norm([encoder.of_face(face.rgb, face.box) for face in faces] - truths, axis=1)
        row: dict[str, object] = {"picture": kind, "stills": len(faces), "FR distance": f"{apart.mean():.3f}"}
        for name, matcher in matchers.items():
            distances = np.array([matcher.distances(face) for face in faces])
            few, all_ = rank_one(distances, owners)
            matched = np.array([matcher.is_match(row) for row in distances])
            right = distances.argmin(axis=1) == owners
            row[f"{name}: first of {_LINE_UP}, of all"] = f"{few:.1%}, {all_:.1%}"
            row[f"{name}: matches right, wrong"] = f"{(matched & right).sum()}, {(matched & ~right).sum()}"
        rows.append(row)
    return rows


def rank_one(distances: Floats, owners: Floats) -> tuple[float, float]:
    """How often the owner is nearest: among five, over every choice of the other four; and among all."""
    strangers = distances.shape[1] - 1
    beaten = (distances > distances[np.arange(len(owners)), owners][:, None]).sum(axis=1)
    draws = np.arange(min(_LINE_UP - 1, strangers))
    chances = np.prod(np.maximum(beaten[:, None] - draws, 0) / (strangers - draws), axis=1)
    return float(chances.mean()), float((beaten == strangers).mean())


def _stills(scenes: Path, settings: Settings) -> Iterator[tuple[str, dict[str, Shown]]]:
    for path in sorted(scenes.glob("*.jsonl")):
        truth = read_truth(path)
        with TemporaryDirectory() as out:
            for face in restore(path.with_suffix(".mp4"), out, settings).faces:
                people = people_shown(face, truth)
                if len(people) == 1:
                    yield people.pop(), {kind: shown_in_result(Path(out), face, kind)[1] for kind in KINDS}
