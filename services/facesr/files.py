"""Small file operations that several packages share."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from facesr.core.errors import OutputError


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Turn a full disk or a missing permission into an `OutputError`."""
    try:
        yield
    except OSError as error:
        raise OutputError(f"{folder}: cannot write there ({error.strerror})") from error


def replace_file(path: Path, data: bytes) -> None:
    """Write a file so that, wherever the writing stops, it holds either the old data or the new."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def check_new(*paths: Path) -> None:
    if taken := next((path for path in paths if path.exists()), None):
        raise OutputError(f"{taken} already exists; choose another place")


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def printable(name: str | Path) -> str:
    """Return a file name as valid Unicode, whatever bytes the file system holds."""
    return os.fsencode(name).decode(errors="backslashreplace")
