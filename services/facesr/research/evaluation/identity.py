"""Measures whether a scene's stills look more like each person's portrait than the camera's pixels do."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from facesr.cases.restoring import restore
from facesr.comparison.faces import FaceReader, refusal
from facesr.comparison.gallery import files_by_person
from facesr.comparison.matchers import MATCHERS, FaceImage
from facesr.core.arrays import Floats
from facesr.core.errors import InputError
from facesr.core.settings import Settings
from facesr.research.evaluation.dlib_encoder import DlibEncoder
from facesr.research.evaluation.scenes import people_shown, read_truth

KINDS = {
    "original": ["original"],
    "fused": ["fused"],
    "restored": ["restored"],
    "both": ["fused", "restored"],
}
"""The last is what `compare` takes of a result."""


def score_identity(scenes: Path, settings: Settings, line_up: int = 5) -> list[dict[str, object]]:
    """Return a row for each kind of picture, with rank-1 accuracy among `line_up` people and among all.

    `scenes/reference` holds a portrait of each person, named as in the truth files.
    """
    reader, encoder = FaceReader(), DlibEncoder()
    portraits = {
        Path(name).stem: reader.in_picture(paths[0])[0]
        for name, paths in files_by_person(scenes / "reference")
    }
    stills = list(_stills(scenes, settings, reader))
    if not stills or not portraits.keys() >= {person for person, _ in stills}:
        raise InputError(
            f"{scenes} needs videos, their .jsonl truth, and each person's portrait in reference/"
        )
    labels = np.array([list(portraits).index(person) for person, _ in stills])
    true_embeddings = np.array([encoder.embed_face(face.rgb, face.box) for face in portraits.values()])
    matchers = {name: make(enumerate(portraits.values())) for name, make in MATCHERS.items()}
    rows = []
    for kind in KINDS:
        faces = [pictures[kind] for _, pictures in stills]
        embeddings = np.array([encoder.embed_face(face.rgb, face.box) for face in faces])
        by_dlib = np.linalg.norm(embeddings[:, None] - true_embeddings, axis=2)
        row: dict[str, object] = {
            "picture": kind,
            "stills": len(faces),
            "FR distance": f"{by_dlib[np.arange(len(labels)), labels].mean():.3f}",
            "refused": sum(refusal(face) is not None for face in faces),
            f"dlib: first of {line_up}, of all": "{:.1%}, {:.1%}".format(*rank_one(by_dlib, labels, line_up)),
        }
        for name, matcher in matchers.items():
            distances, matched = map(np.array, zip(*map(matcher.rank, faces), strict=True))
            in_line_up, in_gallery = rank_one(distances, labels, line_up)
            matched &= [not refusal(face) for face in faces]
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


def _stills(
    scenes: Path, settings: Settings, reader: FaceReader
) -> Iterator[tuple[str, dict[str, FaceImage]]]:
    """Yield the person and the pictures of each still that shows exactly one person."""
    for path in sorted(scenes.glob("*.jsonl")):
        truth = read_truth(path)
        with TemporaryDirectory() as out:
            for face in restore(path.with_suffix(".mp4"), out, settings).faces:
                people = people_shown(face, truth)
                if len(people) == 1:
                    yield (
                        people.pop(),
                        {name: reader.recorded(Path(out), face, it) for name, it in KINDS.items()},
                    )
