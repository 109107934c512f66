"""Checks what needs no source: the folder's files and hashes, the ids, and the manifest's keys."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from facesr.cases.folder import FACES, MANIFEST, path_within, picture_path
from facesr.cases.manifest import FaceRecord, Manifest
from facesr.cases.verification.origin import Origin
from facesr.cases.verification.verdict import Verdict
from facesr.files import printable

_SYSTEM_FILE = re.compile(r"\.DS_Store|\._.*|Thumbs\.db|desktop\.ini|.*\.lock", re.IGNORECASE)
"""File managers, and runs that were killed, leave these in any folder."""
_FACE_ID = re.compile(r"(m|[1-9][0-9]{0,8})-([0-9]{3}|[1-9][0-9]{3,8})")


def read_picture(folder: Path, relative: str) -> bytes | None:
    """Return None if the folder has no such file."""
    try:
        path = path_within(folder, relative)
        return path.read_bytes() if path and path.is_file() else None
    except OSError:
        return None


def check_hashes(folder: Path, face: FaceRecord, origin: Origin, verdict: Verdict) -> bool:
    """Check the face's files against their recorded paths and hashes, and return whether all agree."""
    known = len(verdict.differences)
    paths = {kind: path for kind, path in face.images if path is not None}
    for kind, path in paths.items():
        if path != picture_path(face.id, kind):
            verdict.add_difference(
                f"face {face.id}: its {kind} picture must be {picture_path(face.id, kind)}"
            )
        if (png := read_picture(folder, path)) is None:
            verdict.add_difference(f"{path}: the file is missing")
        elif not face.sha256 and not origin.records_hashes:
            verdict.add_unchecked(f"the pictures' hashes, which facesr {origin.release} did not record")
        elif kind not in face.sha256:
            verdict.add_difference(f"{path}: the manifest has no SHA-256 for it")
        elif hashlib.sha256(png).hexdigest() != face.sha256[kind]:
            verdict.add_difference(f"{path}: its SHA-256 is not the recorded one")
    for kind in face.sha256.keys() - paths.keys():
        verdict.add_difference(f"face {face.id}: it has a SHA-256 for {kind!r}, and no such picture")
    return len(verdict.differences) == known


def check_extra_files(folder: Path, manifest: Manifest, verdict: Verdict) -> None:
    listed = {path for face in manifest.finds for path in face.images.paths}
    for path in sorted((folder / FACES).rglob("*")):
        relative = printable(path.relative_to(folder).as_posix())
        if _SYSTEM_FILE.fullmatch(path.name):
            verdict.add_unchecked(f"{relative}, which is no part of the result")
        elif relative not in listed and not path.is_dir():
            verdict.add_difference(f"{relative}: the manifest does not list this file")


def check_ids(manifest: Manifest, verdict: Verdict) -> None:
    """Check that the faces are named, numbered and ordered as facesr does it."""
    for what, names in (
        ("face", [it.id for it in manifest.finds]),
        ("source", [it.name for it in manifest.sources]),
    ):
        for name in (name for name, count in Counter(names).items() if count > 1):
            verdict.add_difference(f"{what} {name}: the manifest has it more than once")
    positions = {source.name: position for position, source in enumerate(manifest.sources, 1)}
    doubtful = {face.id for face in manifest.doubtful}
    for face in manifest.finds:
        if face.doubtful != (face.id in doubtful) or (face.doubtful and face.revision):
            verdict.add_difference(f"face {face.id}: it is in the wrong one of `faces` and `doubtful`")
        if face.source not in positions:
            verdict.add_difference(f"face {face.id}: its source is not in the manifest")
        elif not _is_its_id(face, positions[face.source], manifest):
            verdict.add_difference(f"face {face.id}: facesr gives no such id to this face of {face.source}")
    order = [
        (1, 0, 0) if it.revision else (0, positions.get(it.source, 0), it.anchor) for it in manifest.faces
    ]
    if manifest.method and order != sorted(order):
        verdict.add_difference(f"{MANIFEST}: its faces are not in the order of their sources and anchors")


def _is_its_id(face: FaceRecord, source_position: int, manifest: Manifest) -> bool:
    if not (match := _FACE_ID.fullmatch(face.id)) or (match[1] == "m") != bool(face.revision):
        return False
    # The inputs that could not be read took numbers too.
    numbers = range(source_position, source_position + len(manifest.failures) + 1)
    return bool(face.revision) or manifest.extract or int(match[1]) in numbers


def list_unknown_keys(folder: Path, manifest: Manifest, verdict: Verdict) -> None:
    """List what the manifest holds beside the fields that facesr knows, such as an analyst's note."""
    stored = json.loads((folder / MANIFEST).read_text("utf-8-sig"))
    for path in _unknown_keys(stored, manifest.model_dump(), ""):
        verdict.add_unchecked(f"{path} in {MANIFEST}, which this release does not know", path)


def _unknown_keys(stored: Any, known: Any, prefix: str) -> Iterator[str]:
    if isinstance(stored, list) and isinstance(known, list):
        stored, known = dict(enumerate(stored)), dict(enumerate(known))
    if isinstance(stored, dict) and isinstance(known, dict):
        for key, value in stored.items():
            if key in known:
                yield from _unknown_keys(value, known[key], f"{prefix}{key}.")
            else:
                yield f"{prefix}{key}"
