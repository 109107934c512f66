"""Writes a result folder. The manifest comes last, so a folder that has one is complete."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from PIL import Image, PngImagePlugin

from facesr.arrays import Pixels
from facesr.errors import OutputError
from facesr.media.report import render_report
from facesr.record import Manifest

MANIFEST, REPORT, FACES = "manifest.json", "report.html", "faces"


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Turn a full disk or a missing permission into an `OutputError`."""
    try:
        yield
    except OSError as error:
        raise OutputError(f"{folder}: cannot write there ({error.strerror})") from error


def write_png(path: Path, rgb: Pixels, description: str | None = None) -> None:
    notes = PngImagePlugin.PngInfo()
    if description:
        notes.add_text("Description", description)
    with writing_to(path.parent):
        Image.fromarray(rgb).save(path, "PNG", pnginfo=notes, compress_level=1)


class ResultFolder:
    """A context that claims a folder, and gives it back as it was if the run does not finish."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __enter__(self) -> "ResultFolder":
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
        if kind is None:
            return
        with suppress(OSError):
            for name in (MANIFEST, REPORT):
                (self.path / name).unlink(missing_ok=True)
            shutil.rmtree(self.path / FACES)
            if self._is_new:
                self.path.rmdir()

    def put_picture(self, name: str, rgb: Pixels, description: str | None = None) -> str:
        """Write or replace a picture, and return its path in the folder."""
        relative = f"{FACES}/{name}.png"
        write_png(self.path / relative, rgb, description)
        return relative

    def remove_picture(self, name: str) -> None:
        (self.path / FACES / f"{name}.png").unlink(missing_ok=True)

    def finish(self, manifest: Manifest) -> None:
        with writing_to(self.path):
            (self.path / REPORT).write_text(render_report(manifest), "utf-8")
            partial = self.path / FACES / f"{MANIFEST}.partial"
            partial.write_text(manifest.model_dump_json(indent=1), "utf-8")
            partial.replace(self.path / MANIFEST)
