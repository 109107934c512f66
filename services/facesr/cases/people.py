"""Suggests which of a result's faces are one person. It reads their pictures, and keeps no embedding."""

from collections.abc import Sequence
from functools import partial
from itertools import batched
from pathlib import Path

from facesr.cases.folder import read_face_picture
from facesr.cases.manifest import FaceRecord, Manifest, PersonRecord
from facesr.core.concurrency import on_every_core
from facesr.identity.crops import embedder_crop
from facesr.identity.embedder import Description, Embed, Embedder
from facesr.identity.grouping import Appearance, group
from facesr.pipeline.engine import model_record

_FACES_AT_ONCE = 32


def with_people(manifest: Manifest, folder: Path, embed: Embed | None = None) -> Manifest:
    """Return the manifest with its `people`.

    Without the `embed` of the run's own engine, the shipped embedder runs here, and is put on record.
    """
    found, models = [face for face in manifest.faces if not face.revision], list(manifest.models)
    groups = [[position] for position in range(len(found))]
    if len(found) > 1:
        if not embed:
            embed = embedder = Embedder.local()
            if embedder.runtime.model.sha256 not in (model.sha256 for model in models):
                models.append(model_record(embedder.runtime))
        groups = group(appearances(found, folder, embed))
    people = [PersonRecord.numbered(number, [found[i].id for i in it]) for number, it in enumerate(groups, 1)]
    grouped = manifest.model_copy(update={"faces": found, "people": people, "models": models})
    for face in manifest.faces:
        if face.revision:
            grouped.add_revised(face)
    return grouped


def appearances(faces: Sequence[FaceRecord], folder: Path, embed: Embed) -> list[Appearance]:
    batches = on_every_core(partial(_described, folder, embed), batched(faces, _FACES_AT_ONCE, strict=False))
    sources = {name: number for number, name in enumerate(dict.fromkeys(face.source for face in faces))}
    return [
        Appearance(description, sources[face.source], *sorted([face.first_time_s, face.last_time_s]))
        for face, description in zip(faces, (it for batch in batches for it in batch), strict=True)
    ]


def _described(folder: Path, embed: Embed, faces: Sequence[FaceRecord]) -> list[Description]:
    """Describe `fused`, which has all of a face's frames in it and no network's guess."""
    return embed([embedder_crop(*read_face_picture(folder, face, "fused")) for face in faces])
