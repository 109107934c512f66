"""What every input must satisfy before any work is spent on it."""

from pathlib import Path

from facesr.core.errors import InputError

MAX_PIXELS = 8192 * 8192
"""Twice an 8K frame, and above a 64-megapixel photograph."""


def check_readable(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path}: this is a folder; name a file")
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        with path.open("rb") as file:
            empty = not file.read(1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if empty:
        raise InputError(f"{path}: the file is empty")


def check_picture_size(name: Path | str, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(
            f"{name}: {width}x{height} is past the limit of {MAX_PIXELS // 10**6} megapixels; "
            "crop it or scale it down"
        )
