"""Writes a result folder. The manifest comes last, so a folder that has one is complete."""

import hashlib
import shutil
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from facesr.cases.manifest import FaceRecord, ImageRecord, Manifest
from facesr.cases.report import render_report
from facesr.core.errors import InputError, OutputError, SettingsError
from facesr.core.records import Face
from facesr.files import writing_to

MANIFEST, REPORT, FACES = "manifest.json", "report.html", "faces"


def path_within(folder: Path, relative: str) -> Path | None:
    """None if it leads out of the folder: a manifest is only data."""
    path = folder / relative
    return path if "\0" not in relative and path.resolve().is_relative_to(folder.resolve()) else None


def filed(face_id: str, source: str, face: Face) -> tuple[FaceRecord, dict[str, bytes]]:
    """The face's record, and its pictures by their paths in a result folder."""
    pictures = {kind: png for kind in ImageRecord.model_fields if (png := getattr(face, kind))}
    paths = {kind: _picture_path(face_id, kind) for kind in pictures}
    record = FaceRecord(
        id=face_id,
        source=source,
        images=ImageRecord.model_validate({"restored": None, **paths}),
        sha256={kind: hashlib.sha256(png).hexdigest() for kind, png in pictures.items()},
        **dict(face.details),
    )
    return record, {paths[kind]: png for kind, png in pictures.items()}


def _picture_path(face_id: str, kind: str) -> str:
    return f"{FACES}/{face_id}-{kind}.png"


def manifest_json(manifest: Manifest) -> bytes:
    return manifest.model_dump_json(indent=1).encode()


def read_manifest(folder: Path) -> Manifest:
    try:
        return Manifest.model_validate_json((folder / MANIFEST).read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"{folder}: not a result folder ({MANIFEST}: {error.strerror})") from error
    except ValidationError as error:
        raise InputError(str(SettingsError.from_validation(error, str(folder / MANIFEST)))) from error
    except UnicodeDecodeError as error:
        raise InputError(f"{folder / MANIFEST}: not UTF-8 text") from error


class ResultFolder:
    """A context that claims a folder, and gives it back as it was if the run does not finish."""

    def __init__(self, path: Path) -> None:
        self.path, self._is_finished = path, False

    def __enter__(self) -> ResultFolder:
        with writing_to(self.path):
            if self.path.exists() and not self.path.is_dir():
                raise OutputError(f"{self.path} is a file; name a folder for the results")
            if (self.path / MANIFEST).exists() or (self.path / REPORT).exists():
                raise OutputError(f"{self.path} already holds a result; choose another folder")
            self._is_new = not self.path.exists()
            self.path.mkdir(parents=True, exist_ok=True)
            try:
                # Of two runs that start together, only one can make this folder.
                (self.path / FACES).mkdir()
            except FileExistsError:
                raise OutputError(
                    f"{self.path} holds '{FACES}', perhaps from an unfinished run; choose another folder"
                ) from None
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None or self._is_finished:
            return
        with suppress(OSError):
            for name in (MANIFEST, REPORT):
                (self.path / name).unlink(missing_ok=True)
            shutil.rmtree(self.path / FACES)
            if self._is_new:
                self.path.rmdir()

    def put_face(self, source_number: int, source: str, face: Face) -> FaceRecord:
        """Write a face's pictures, in place of any earlier ones of its number."""
        record, files = filed(f"{source_number}-{face.number:03d}", source, face)
        with writing_to(self.path / FACES):
            (self.path / _picture_path(record.id, "restored")).unlink(missing_ok=True)
        self.put_pictures(files)
        return record

    def put_pictures(self, files: dict[str, bytes]) -> None:
        with writing_to(self.path / FACES):
            for relative, png in files.items():
                (self.path / relative).write_bytes(png)

    def remove_face(self, face: FaceRecord) -> None:
        for relative in face.images.paths:
            (self.path / relative).unlink()

    def finish(self, manifest: Manifest) -> None:
        with writing_to(self.path):
            (self.path / REPORT).write_text(render_report(manifest), "utf-8")
            partial = self.path / FACES / f"{MANIFEST}.partial"
            partial.write_bytes(manifest_json(manifest))
            partial.replace(self.path / MANIFEST)
        self._is_finished = True
