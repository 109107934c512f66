"""Measures whether a scene's stills look more like each person's portrait than the camera's pixels do."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from facesr.cases.restoring import restore
from facesr.comparison.compare import faces_in, read_result_face
from facesr.comparison.dlib_encoder import DlibEncoder
from facesr.comparison.gallery import files_by_person
from facesr.comparison.matchers import MATCHERS, FaceImage
from facesr.core.arrays import Floats
from facesr.core.errors import InputError
from facesr.core.settings import Settings
from facesr.detection.finder import FaceFinder
from facesr.research.evaluation.scenes import people_shown, read_truth

KINDS = ("original", "fused", "restored")


def score_identity(scenes: Path, settings: Settings, line_up: int = 5) -> list[dict[str, object]]:
    """Return a row for each kind of picture, with rank-1 accuracy among `line_up` people and among all.

    `scenes/reference` holds a portrait of each person, named as in the truth files.
    """
    finder, encoder = FaceFinder(), DlibEncoder()
    portraits = {
        Path(name).stem: faces_in(paths[0], finder)[0]
        for name, paths in files_by_person(scenes / "reference")
    }
    stills = list(_stills(scenes, settings))
    if not stills or not portraits.keys() >= {person for person, _ in stills}:
        raise InputError(
            f"{scenes} needs videos, their .jsonl truth, and each person's portrait in reference/"
        )
    labels = np.array([list(portraits).index(person) for person, _ in stills])
    true_embeddings = np.array([encoder.embed_face(face.rgb, face.box) for face in portraits.values()])[
        labels
    ]
    matchers = {name: make(enumerate(portraits.values())) for name, make in MATCHERS.items()}
    rows = []
    for kind in KINDS:
        faces = [pictures[kind] for _, pictures in stills]
        fr_distances = np.linalg.norm(
            [encoder.embed_face(face.rgb, face.box) for face in faces] - true_embeddings, axis=1
        )
        row: dict[str, object] = {
            "picture": kind,
            "stills": len(faces),
            "FR distance": f"{fr_distances.mean():.3f}",
        }
        for name, matcher in matchers.items():
            distances = np.array([matcher.distances(face) for face in faces])
            in_line_up, in_gallery = rank_one(distances, labels, line_up)
            matched = np.array([matcher.is_match(row) for row in distances])
            right = distances.argmin(axis=1) == labels
            row[f"{name}: first of {line_up}, of all"] = f"{in_line_up:.1%}, {in_gallery:.1%}"
            row[f"{name}: matches right, wrong"] = f"{(matched & right).sum()}, {(matched & ~right).sum()}"
        rows.append(row)
    return rows


def rank_one(distances: Floats, labels: Floats, line_up: int = 5) -> tuple[float, float]:
    """Return the rank-1 accuracy among `line_up` people, and in the whole gallery.

    `distances` has the shape (probes, people). The first figure is the mean over every possible line-up.
    """
    impostors = distances.shape[1] - 1
    beaten = (distances > distances[np.arange(len(labels)), labels][:, None]).sum(axis=1)
    draws = np.arange(min(line_up - 1, impostors))
    chances = np.prod(np.maximum(beaten[:, None] - draws, 0) / (impostors - draws), axis=1)
    return float(chances.mean()), float((beaten == impostors).mean())


def _stills(scenes: Path, settings: Settings) -> Iterator[tuple[str, dict[str, FaceImage]]]:
    """Yield the person and the pictures of each still that shows exactly one person."""
    for path in sorted(scenes.glob("*.jsonl")):
        truth = read_truth(path)
        with TemporaryDirectory() as out:
            for face in restore(path.with_suffix(".mp4"), out, settings).faces:
                people = people_shown(face, truth)
                if len(people) == 1:
                    yield people.pop(), {kind: read_result_face(Path(out), face, kind)[1] for kind in KINDS}
