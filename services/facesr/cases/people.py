"""Suggests which of a result's faces are one person. It reads their pictures, and keeps no embedding."""

from functools import partial
from itertools import batched
from pathlib import Path

from facesr.cases.folder import read_face_picture
from facesr.cases.manifest import FaceRecord, Manifest, PersonRecord
from facesr.core.arrays import Pixels
from facesr.core.concurrency import each_or_error, on_every_core
from facesr.core.errors import InputError
from facesr.core.records import ModelRecord
from facesr.identity.crops import embedder_crop
from facesr.identity.description import Embed
from facesr.identity.grouping import Appearance, group
from facesr.identity.settings import GROUPING

_FACES_AT_ONCE = 64


def with_people(manifest: Manifest, folder: Path, embed: Embed | None = None) -> Manifest:
    """Return the manifest with its `people`.

    Without the `embed` of the run's own engine, the shipped embedder runs here, and is put on record.
    """
    found, models = [face for face in manifest.faces if not face.revision], list(manifest.models)
    # A picture that cannot be read must not cost the whole result, so its face just stays alone.
    large = {position: face for position, face in enumerate(found) if face.size_px >= GROUPING.min_face_px}
    read = zip(large, each_or_error(partial(_crop, folder), large.values()), strict=True)
    crops = {position: crop for position, crop in read if not isinstance(crop, InputError)}
    groups = [[position] for position in range(len(found)) if position not in crops or len(crops) == 1]
    if len(crops) > 1:
        if not embed:
            embed, model = _shipped_embedder()
            models += [model] * all(it.sha256 != model.sha256 for it in models)
        batches = on_every_core(embed, batched(crops.values(), _FACES_AT_ONCE, strict=False))
        sources, positions = {it.name: number for number, it in enumerate(manifest.sources)}, list(crops)
        appearances = [
            Appearance(
                description, sources.get(face.source, -1), *sorted([face.first_time_s, face.last_time_s])
            )
            for face, description in zip(
                (found[position] for position in positions),
                (it for few in batches for it in few),
                strict=True,
            )
        ]
        groups += [[positions[at] for at in person] for person in group(appearances)]
    people = [
        PersonRecord.numbered(number, [found[position].id for position in person])
        for number, person in enumerate(sorted(groups, key=min), 1)
    ]
    grouped = manifest.model_copy(update={"faces": found, "people": people, "models": models})
    for face in manifest.faces:
        if face.revision:
            grouped.add_revised(face)
    return grouped


def _crop(folder: Path, face: FaceRecord) -> Pixels:
    """Cut it from `fused`, which has all of the face's frames in it and no network's guess."""
    return embedder_crop(*read_face_picture(folder, face, "fused"))


def _shipped_embedder() -> tuple[Embed, ModelRecord]:
    # A client that only forwards cameras should not hold a runtime in memory.
    from facesr.identity.embedder import Embedder
    from facesr.pipeline.engine import model_record

    embedder = Embedder.local()
    return embedder, model_record(embedder.runtime)
