"""The checks that every input must pass before any work is spent on it."""

from pathlib import Path

from facesr.core.errors import InputError
from facesr.video.camera_url import looks_like_url, redact

MAX_PIXELS = 8192 * 8192
"""The stated limit on a picture's size. It is twice an 8K frame, and above a 64-megapixel photograph."""


def check_readable(path: Path) -> None:
    """Raise `InputError` unless this is a file that can be read and is not empty."""
    if path.is_dir():
        raise InputError(f"{path}: this is a folder; name a file")
    if not path.is_file():
        hint = "; the only URLs that are read are rtsp:// and rtsps:// cameras, by `restore` and `stream`"
        raise InputError(f"{redact(path)}: no such file{hint if looks_like_url(path) else ''}")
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
