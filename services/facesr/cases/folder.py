"""The layout of a result folder, and how its manifest and report are read and written."""

import hashlib
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from facesr.cases.manifest import FaceRecord, ImageRecord, Manifest
from facesr.cases.report import render_report
from facesr.core.arrays import Floats, Pixels
from facesr.core.errors import InputError, SettingsError
from facesr.core.records import Face
from facesr.files import replace_file
from facesr.video.stills import read_still

MANIFEST, REPORT, FACES = "manifest.json", "report.html", "faces"
JOURNAL = "journal"
"""A run keeps its working files in this folder, and removes it when it has finished."""


def path_within(folder: Path, relative: str) -> Path | None:
    """Return None if the path leads out of the folder, because a manifest is only data."""
    path = folder / relative
    return path if "\0" not in relative and path.resolve().is_relative_to(folder.resolve()) else None


def filed(face_id: str, source: str, face: Face) -> tuple[FaceRecord, dict[str, bytes]]:
    """Return the face's record, and its pictures by their paths in a result folder."""
    pictures = {kind: png for kind in ImageRecord.model_fields if (png := getattr(face, kind))}
    paths = {kind: picture_path(face_id, kind) for kind in pictures}
    record = FaceRecord(
        id=face_id,
        source=source,
        images=ImageRecord.model_validate({"restored": None, **paths}),
        sha256={kind: hashlib.sha256(png).hexdigest() for kind, png in pictures.items()},
        **dict(face.details),
    )
    return record, {paths[kind]: png for kind, png in pictures.items()}


def picture_path(face_id: str, kind: str) -> str:
    return f"{FACES}/{face_id}-{kind}.png"


def read_face_picture(folder: Path, face: FaceRecord, kind: str) -> tuple[Pixels, Floats]:
    """Return one of the face's pictures, and the face's box in it."""
    if not (path := path_within(folder, getattr(face.images, kind))):
        raise InputError(f"{folder / MANIFEST}: it names a picture outside its folder")
    anchor = face.anchor_frame
    rgb, (left, top, right, _) = read_still(path).rgb, anchor.crop
    return rgb, (np.array(anchor.box) - (left, top, left, top)) * rgb.shape[1] / (right - left)


def manifest_json(manifest: Manifest) -> bytes:
    return manifest.model_dump_json(indent=1).encode()


def read_manifest(folder: Path) -> Manifest:
    try:
        return Manifest.model_validate_json((folder / MANIFEST).read_text("utf-8-sig"))
    except OSError as error:
        if (folder / JOURNAL).is_dir():
            raise InputError(
                f"{folder}: its run has not finished; `facesr report` makes a result of the faces so far"
            ) from error
        raise InputError(f"{folder}: not a result folder ({MANIFEST}: {error.strerror})") from error
    except ValidationError as error:
        raise InputError(str(SettingsError.from_validation(error, str(folder / MANIFEST)))) from error
    except UnicodeDecodeError as error:
        raise InputError(f"{folder / MANIFEST}: not UTF-8 text") from error


def write_result(folder: Path, manifest: Manifest) -> None:
    """Write the report, and then the manifest. A folder that has a manifest is a whole result."""
    write_report_file(folder, manifest)
    replace_file(folder / MANIFEST, manifest_json(manifest))


def write_report_file(folder: Path, manifest: Manifest) -> None:
    replace_file(folder / REPORT, render_report(manifest).encode())
