"""Checks a result folder: every hash, and every picture made again from the source."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from facesr.cases.folder import MANIFEST, path_within, read_manifest
from facesr.cases.manifest import FaceRecord, Manifest
from facesr.cases.recorded_bursts import burst_of, recorded_crops
from facesr.cases.revising import settings_of
from facesr.cases.source_locator import SourceLocator
from facesr.core.bursts import FaceCrop, TrackResult
from facesr.core.errors import InputError
from facesr.files import file_sha256
from facesr.models.catalogue import SHIPPED, find_model
from facesr.models.local import LocalRuntime
from facesr.pipeline.engine import model_record, software
from facesr.restoration.faces import make_face
from facesr.restoration.restorer import Restorer
from facesr.video.inputs import Location
from facesr.video.replay import Replay
from facesr.video.stills import decode_still

MIN_PSNR_DB = 48
MAX_LEVELS = 16
"""On another machine, an enlarged picture must be this near to its rebuild: overall, and at each pixel."""
_ORIGINAL_LEVELS = 1
_SAME_TIME_S = 1e-5


@dataclass
class Verdict:
    manifest_sha256: str
    identical: int = 0
    close: int = 0
    """Pictures that were made on another machine or software, and are within the tolerance."""
    differences: list[str] = field(default_factory=list)
    """The result is verified only if there are none."""


def verify(
    folder: Location, sources: Location | Iterable[Location], *, restorer: str | None = None
) -> Verdict:
    """`restorer` is the path of your own model, if the result was made with one."""
    manifest = read_manifest(Path(folder))
    check = _Check(Path(folder), manifest, restorer)
    originals = SourceLocator(sources, check.settings)
    for face in manifest.faces:
        check.verdict.differences += check.hashes(face)
    for record in manifest.sources:
        try:
            faces = [face for face in manifest.faces if face.source == record.name]
            for face, views in _views_of(faces, originals.replay(record)):
                check.verdict.differences += check.rebuild(face, views)
        except InputError as error:
            check.verdict.differences.append(str(error))
    return check.verdict


def _views_of(faces: list[FaceRecord], replay: Replay) -> Iterator[tuple[FaceRecord, list[FaceCrop]]]:
    """In one pass from the source's start, which takes no index on trust."""
    wanted, views = (
        defaultdict[int, list[int]](list),
        {place: list[FaceCrop]() for place in range(len(faces))},
    )
    for place, face in enumerate(faces):
        for index in {frame.index for frame in face.frames}:
            wanted[index].append(place)
    for frame in replay.between(0, max(wanted, default=-1)):
        for place in views.keys() & wanted.get(frame.time.index, ()):
            views[place] += recorded_crops(faces[place], frame)
            if len(views[place]) == len(faces[place].frames):
                yield faces[place], views.pop(place)
    yield from ((faces[place], partial) for place, partial in views.items())


class _Check:
    def __init__(self, folder: Path, manifest: Manifest, restorer: str | None) -> None:
        self._folder, self._manifest = folder, manifest
        self.settings = settings_of(manifest, restorer)
        # Earlier releases' restorers stay in the catalogue, so that their results still verify.
        self._models = [
            find_model("restorer", name) for name in ([restorer] if restorer else SHIPPED["restorer"])
        ]
        self._load = cache(lambda model: Restorer(LocalRuntime(model)))
        self._sources = {source.name for source in manifest.sources}
        self.verdict = Verdict(file_sha256(folder / MANIFEST))

    def hashes(self, face: FaceRecord) -> Iterator[str]:
        if face.source not in self._sources:
            yield f"face {face.id}: its source is not in the manifest"
        for kind, path in face.images:
            if path and (png := self._read(path)) is None:
                yield f"{path}: the file is missing"
            elif path and face.sha256 and hashlib.sha256(png or b"").hexdigest() != face.sha256.get(kind):
                yield f"{path}: its SHA-256 is not the recorded one"

    def rebuild(self, face: FaceRecord, views: list[FaceCrop]) -> Iterator[str]:
        try:
            burst = burst_of(face, views)
        except InputError as error:
            yield str(error)
            return
        origin = face.revision or self._manifest
        restorers = [model for model in origin.models if model.role == "restorer"]
        recorded = [model.sha256 for model in restorers]
        restorer = self._load(next((it for it in self._models if it.sha256 in recorded), self._models[0]))
        used = model_record(restorer.runtime)
        made = make_face(TrackResult.spanning(burst), restorer, self.settings)
        times = {(view.time.index, view.time.field): view.time.time_s for view in views}
        for frame in face.frames:
            if abs((time_s := times[frame.index, frame.field]) - frame.time_s) > _SAME_TIME_S:
                yield f"face {face.id}: frame {frame.index} is at {time_s:.3f} s, not {frame.time_s:.3f} s"

        here = origin.software == software() and [
            (model.runtime, model.processor) for model in restorers
        ] == [(used.runtime, used.processor)]
        for kind, path in face.images:
            if not path or (stored := self._read(path)) is None:
                continue
            if kind == "restored" and used.sha256 not in recorded:
                hashes = " or ".join(recorded)
                yield f"{path}: another restorer made it; give the file of SHA-256 {hashes} as --restorer"
            elif not (again := getattr(made, kind)):
                yield f"{path}: the rebuild withholds this picture, because {made.details.not_restored}"
            elif why := self._compare(stored, again, kind, here):
                yield f"{path}: {why}"

    def _compare(self, stored: bytes, again: bytes, kind: str, here: bool) -> str | None:
        try:
            theirs, ours = (decode_still(png, "the file").rgb for png in (stored, again))
        except InputError as error:
            return str(error)
        if theirs.shape != ours.shape:
            return f"it is {len(theirs)} px high, and its rebuild {len(ours)} px"
        apart = cv2.absdiff(theirs, ours).max(axis=2)
        if not apart.any():
            self.verdict.identical += 1
            return None
        most, psnr_db = int(apart.max()), cv2.PSNR(theirs, ours)
        if (
            not here
            and psnr_db >= MIN_PSNR_DB
            and most <= (_ORIGINAL_LEVELS if kind == "original" else MAX_LEVELS)
        ):
            self.verdict.close += 1
            return None
        y, x = np.unravel_index(apart.argmax(), apart.shape)
        return (
            f"{np.count_nonzero(apart)} of its pixels differ from the rebuild, "
            f"by up to {most} levels at x {x}, y {y} ({psnr_db:.1f} dB)"
        )

    def _read(self, relative: str) -> bytes | None:
        path = path_within(self._folder, relative)
        return path.read_bytes() if path and path.is_file() else None
