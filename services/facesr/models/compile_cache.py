"""Keeps compiled models and their facts in the user's cache. Compiling takes as long as a short clip does."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

_DIGEST_BYTES = hashlib.sha256().digest_size


def read(key: str) -> bytes | None:
    """Return the data, or None unless it is there and whole."""
    with suppress(OSError, RuntimeError):
        data = _path(key).read_bytes()
        if hashlib.sha256(data[_DIGEST_BYTES:]).digest() == data[:_DIGEST_BYTES]:
            return data[_DIGEST_BYTES:]
    return None


def write(key: str, data: bytes) -> None:
    """A full or read-only disk costs only time."""
    with suppress(OSError, RuntimeError):
        path = _path(key)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(uuid4().hex)
        try:
            partial.write_bytes(hashlib.sha256(data).digest() + data)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def _path(key: str) -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return folder / "facesr" / hashlib.sha256(key.encode()).hexdigest()
