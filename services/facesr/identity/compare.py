"""Ranks a user's own reference photos for each face. It runs offline, and stores nothing."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import numpy as np

from facesr.cases.folder import MANIFEST, path_within, read_manifest
from facesr.cases.manifest import FaceRecord
from facesr.core import boxes
from facesr.core.errors import InputError, SettingsError
from facesr.detection.finder import FaceFinder
from facesr.files import printable
from facesr.identity.gallery import files_by_person
from facesr.identity.lfd import confidence
from facesr.identity.matchers import MATCHERS, Method, Shown
from facesr.restoration.fidelity import MIN_FACE_SCORE, face_in
from facesr.video.inputs import Location, natural_order
from facesr.video.stills import is_still, read_still

_CROP_PX = 256
"""A picture this small may be a crop so tight that the detector does not see its face unaided."""
_BYSTANDER_SHARE = 0.6


@dataclass(frozen=True)
class Candidate:
    person: str
    distance: float


@dataclass(frozen=True)
class Ranking:
    probe: str
    box: list[float]
    candidates: list[Candidate]
    """Nearest first."""
    confidence: float | None
    """How far the first leads the second, from 0 to 1. None in a gallery of one."""
    match: str | None
    """The first candidate, or None for "no match"."""


@dataclass
class Compared:
    rankings: list[Ranking] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    """Probes and gallery photos that were left out, each with the cause."""


def compare(
    probes: Location | Iterable[Location], gallery: Location, method: Method = "embedding", *, top: int = 5
) -> Compared:
    """`probes` are pictures, folders or result folders. `gallery` has a photo or a folder a person."""
    if method not in MATCHERS:
        raise SettingsError(f"there is no method '{method}'; give one of {', '.join(MATCHERS)}")
    finder, result = FaceFinder(), Compared()
    names: list[str] = []
    matcher = MATCHERS[method](_enrolled(Path(gallery), finder, names, result.failures))
    for path in map(Path, [probes] if isinstance(probes, str | PathLike) else probes):
        for probe, face in _probes(path, finder, result.failures):
            distances = matcher.distances(face)
            ranked = [
                Candidate(names[i], round(float(distances[i]), 4)) for i in distances.argsort(kind="stable")
            ]
            lead = round(confidence(distances), 3) if len(names) > 1 else None
            match = ranked[0].person if matcher.is_match(distances) else None
            result.rankings.append(
                Ranking(printable(probe), face.box.round(2).tolist(), ranked[:top], lead, match)
            )
    return result


def _enrolled(
    gallery: Path, finder: FaceFinder, names: list[str], failures: list[str]
) -> Iterator[tuple[int, Shown]]:
    """Each usable photo's face with its person's number. Fills in `names`."""
    numbers: dict[str, int] = {}
    for entry, paths in files_by_person(gallery):
        name = printable(entry if (gallery / entry).is_dir() else Path(entry).stem)
        for path in paths:
            try:
                first, *others = faces_in(path, finder)
                if others and boxes.size(others[0].box) > _BYSTANDER_SHARE * boxes.size(first.box):
                    raise InputError(f"{path}: this gallery photo shows several people; crop it to one")
            except InputError as error:
                failures.append(str(error))
                continue
            yield numbers.setdefault(name, len(numbers)), first
    if not numbers:
        raise InputError(
            "; ".join([f"{gallery}: no usable photo of a face is in this gallery", *failures[:1]])
        )
    names += numbers


def _probes(path: Path, finder: FaceFinder, failures: list[str]) -> Iterator[tuple[Path, Shown]]:
    try:
        if (path / MANIFEST).is_file():
            yield from (shown_in_result(path, face) for face in read_manifest(path).faces)
        elif path.is_dir():
            pictures = [entry for entry in sorted(path.glob("[!.]*"), key=natural_order) if entry.is_file()]
            if not (pictures := list(filter(is_still, pictures))):
                raise InputError(f"{path}: the folder holds no picture")
            for picture in pictures:
                yield from _probes(picture, finder, failures)
        else:
            yield from ((path, face) for face in faces_in(path, finder))
    except InputError as error:
        failures.append(str(error))


def faces_in(path: Path, finder: FaceFinder) -> list[Shown]:
    """Largest first."""
    rgb = read_still(path).rgb
    found = finder(rgb).xyxy
    if len(found):
        return [Shown(rgb, box) for box in found[np.argsort(-boxes.area(found))]]
    if max(rgb.shape) <= _CROP_PX and (middle := face_in(rgb, finder.detector))[1] >= MIN_FACE_SCORE:
        return [Shown(rgb, middle[0])]
    raise InputError(f"{path}: no face was found")


def shown_in_result(folder: Path, face: FaceRecord, kind: str | None = None) -> tuple[Path, Shown]:
    """The face's picture of that kind; by default `restored`, or `fused` where that was withheld."""
    path = path_within(folder, getattr(face.images, kind or "restored") or face.images.fused)
    if not path:
        raise InputError(f"{folder / MANIFEST}: it names a picture outside its folder")
    anchor = face.anchor_frame
    rgb, (left, top, right, _) = read_still(path).rgb, anchor.crop
    return path, Shown(rgb, (np.array(anchor.box) - (left, top, left, top)) * rgb.shape[1] / (right - left))
