"""Ranks a user's own reference photos for each face. It runs offline, and stores nothing."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import numpy as np

from facesr.cases.folder import MANIFEST, path_within, read_manifest
from facesr.cases.manifest import FaceRecord
from facesr.comparison.gallery import files_by_person
from facesr.comparison.lfd import confidence
from facesr.comparison.matchers import MATCHERS, FaceImage, Method
from facesr.comparison.settings import COMPARE, CompareSettings
from facesr.core import boxes
from facesr.core.errors import InputError, SettingsError
from facesr.detection.finder import FaceFinder
from facesr.files import printable
from facesr.restoration.fidelity import face_in
from facesr.restoration.settings import FIDELITY
from facesr.video.inputs import Location, natural_order
from facesr.video.stills import is_still, read_still


@dataclass(frozen=True)
class Candidate:
    person: str
    distance: float


@dataclass(frozen=True)
class Ranking:
    """The people in the gallery who look most like one probe face."""

    probe: str
    box: list[float]
    candidates: list[Candidate]
    """The nearest person comes first."""
    confidence: float | None
    """How far the first candidate leads the second, from 0 to 1. A gallery of one person gives None."""
    match: str | None
    """The first candidate's name, or None if even she is not near enough."""


@dataclass
class Compared:
    rankings: list[Ranking] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    """Probes and gallery photos that were left out, each with the cause."""


def compare(
    probes: Location | Iterable[Location], gallery: Location, method: Method = "embedding", *, top: int = 5
) -> Compared:
    """Rank the gallery's people for each face in `probes`, and list the `top` nearest.

    A probe is a picture, a folder of pictures or a result folder. `gallery` is a folder that holds a photo,
    or a folder of photos, for each person.
    """
    if method not in MATCHERS:
        raise SettingsError(f"there is no method '{method}'; give one of {', '.join(MATCHERS)}")
    finder, result = FaceFinder(), Compared()
    names: list[str] = []
    matcher = MATCHERS[method](_enrol(Path(gallery), finder, names, result.failures))
    for path in map(Path, [probes] if isinstance(probes, str | PathLike) else probes):
        for probe, face in _probe_faces(path, finder, result.failures):
            distances = matcher.distances(face)
            ranked = [
                Candidate(names[i], round(float(distances[i]), 4)) for i in distances.argsort(kind="stable")
            ]
            margin = round(confidence(distances), 3) if len(names) > 1 else None
            match = ranked[0].person if matcher.is_match(distances) else None
            result.rankings.append(
                Ranking(printable(probe), face.box.round(2).tolist(), ranked[:top], margin, match)
            )
    return result


def _enrol(
    gallery: Path,
    finder: FaceFinder,
    names: list[str],
    failures: list[str],
    settings: CompareSettings = COMPARE,
) -> Iterator[tuple[int, FaceImage]]:
    """Yield each usable photo's label and face. At the end, `names` holds the person of each label."""
    labels: dict[str, int] = {}
    for entry, paths in files_by_person(gallery):
        name = printable(entry if (gallery / entry).is_dir() else Path(entry).stem)
        for path in paths:
            try:
                first, *others = faces_in(path, finder, settings)
                max_bystander_px = settings.max_bystander_share * boxes.size(first.box)
                if others and boxes.size(others[0].box) > max_bystander_px:
                    raise InputError(f"{path}: this gallery photo shows several people; crop it to one")
            except InputError as error:
                failures.append(str(error))
                continue
            yield labels.setdefault(name, len(labels)), first
    if not labels:
        raise InputError(
            "; ".join([f"{gallery}: no usable photo of a face is in this gallery", *failures[:1]])
        )
    names += labels


def _probe_faces(path: Path, finder: FaceFinder, failures: list[str]) -> Iterator[tuple[Path, FaceImage]]:
    try:
        if (path / MANIFEST).is_file():
            yield from (read_result_face(path, face) for face in read_manifest(path).faces)
        elif path.is_dir():
            pictures = [entry for entry in sorted(path.glob("[!.]*"), key=natural_order) if entry.is_file()]
            if not (pictures := list(filter(is_still, pictures))):
                raise InputError(f"{path}: the folder holds no picture")
            for picture in pictures:
                yield from _probe_faces(picture, finder, failures)
        else:
            yield from ((path, face) for face in faces_in(path, finder))
    except InputError as error:
        failures.append(str(error))


def faces_in(path: Path, finder: FaceFinder, settings: CompareSettings = COMPARE) -> list[FaceImage]:
    """Return the picture's faces, largest first. Raise `InputError` if it has none."""
    rgb = read_still(path).rgb
    found = finder(rgb).xyxy
    if len(found):
        return [FaceImage(rgb, box) for box in found[np.argsort(-boxes.area(found))]]
    if max(rgb.shape) <= settings.max_tight_crop_px:
        box, score = face_in(rgb, finder.detector)
        if score >= FIDELITY.min_face_score:
            return [FaceImage(rgb, box)]
    raise InputError(f"{path}: no face was found")


def read_result_face(folder: Path, face: FaceRecord, kind: str | None = None) -> tuple[Path, FaceImage]:
    """Read the face's picture of that kind. The default is `restored`, or `fused` if that was withheld."""
    path = path_within(folder, getattr(face.images, kind or "restored") or face.images.fused)
    if not path:
        raise InputError(f"{folder / MANIFEST}: it names a picture outside its folder")
    anchor = face.anchor_frame
    rgb, (left, top, right, _) = read_still(path).rgb, anchor.crop
    return path, FaceImage(
        rgb, (np.array(anchor.box) - (left, top, left, top)) * rgb.shape[1] / (right - left)
    )
