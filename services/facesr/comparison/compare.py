"""Ranks a user's own reference photos for each face. It runs offline, and stores nothing."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from facesr.cases.folder import MANIFEST, read_manifest
from facesr.comparison.faces import FaceReader, refusal
from facesr.comparison.gallery import files_by_person
from facesr.comparison.lfd import confidence
from facesr.comparison.matchers import MATCHERS, FaceImage, Method
from facesr.core.errors import InputError, SettingsError
from facesr.files import printable
from facesr.video.inputs import Location, natural_order
from facesr.video.stills import is_still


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
    or a folder of photos, for each person. A face that is too poor to compare is listed in `failures`.
    """
    if method not in MATCHERS:
        raise SettingsError(f"there is no method '{method}'; give one of {', '.join(MATCHERS)}")
    reader, result = FaceReader(), Compared()
    names: list[str] = []
    matcher = MATCHERS[method](_enrol(Path(gallery), reader, names, result.failures))
    for path in map(Path, [probes] if isinstance(probes, str | PathLike) else probes):
        for probe, face in _probe_faces(path, reader, result.failures):
            if reason := refusal(face):
                result.failures.append(
                    f"{printable(probe)} {face.box.round().astype(int).tolist()}: {reason}"
                )
                continue
            distances, is_match = matcher.rank(face)
            ranked = [
                Candidate(names[i], round(float(distances[i]), 4)) for i in distances.argsort(kind="stable")
            ]
            margin = round(confidence(distances), 3) if len(names) > 1 else None
            match = ranked[0].person if is_match else None
            result.rankings.append(
                Ranking(printable(probe), face.box.round(2).tolist(), ranked[:top], margin, match)
            )
    return result


def _enrol(
    gallery: Path, reader: FaceReader, names: list[str], failures: list[str]
) -> Iterator[tuple[int, FaceImage]]:
    """Yield each usable photo's label and face. At the end, `names` holds the person of each label."""
    labels: dict[str, int] = {}
    for entry, paths in files_by_person(gallery):
        name = printable(entry if (gallery / entry).is_dir() else Path(entry).stem)
        for path in paths:
            try:
                face = reader.reference(path)
            except InputError as error:
                failures.append(str(error))
            else:
                yield labels.setdefault(name, len(labels)), face
    if not labels:
        raise InputError(
            "; ".join([f"{gallery}: no usable photo of a face is in this gallery", *failures[:1]])
        )
    names += labels


def _probe_faces(path: Path, reader: FaceReader, failures: list[str]) -> Iterator[tuple[Path, FaceImage]]:
    try:
        if (path / MANIFEST).is_file():
            for face in read_manifest(path).faces:
                yield path / (face.images.restored or face.images.fused), reader.recorded(path, face)
        elif path.is_dir():
            pictures = [entry for entry in sorted(path.glob("[!.]*"), key=natural_order) if entry.is_file()]
            if not (pictures := list(filter(is_still, pictures))):
                raise InputError(f"{path}: the folder holds no picture")
            for picture in pictures:
                yield from _probe_faces(picture, reader, failures)
        else:
            yield from ((path, face) for face in reader.in_picture(path))
    except InputError as error:
        failures.append(str(error))
