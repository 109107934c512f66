"""The few file operations that jobs need, on a local folder or on S3."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from io import RawIOBase
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

from fsspec.core import split_protocol, url_to_fs

from facesr.core.errors import FacesrError, SettingsError, UnavailableError

_BLOCK = 2**20
_S3_PART = 8 * 2**20


class Store:
    """Paths are relative and ours, never a client's. A fault raises `UnavailableError`."""

    def __init__(self, url: str) -> None:
        protocol = split_protocol(url)[0] or "file"
        if protocol not in ("file", "s3"):
            raise SettingsError("the store must be a folder or an s3:// URL")
        self._local = protocol == "file"
        s3: dict[str, Any] = {"use_listings_cache": False, "default_block_size": _S3_PART}
        self._fs, self._root = url_to_fs(url, **({"auto_mkdir": True} if self._local else s3))
        if self._local:
            with _explained():
                Path(self._root).mkdir(mode=0o700, parents=True, exist_ok=True)

    @property
    def url(self) -> str:
        """The same from any working folder."""
        return self._root if self._local else f"s3://{self._root}"

    def check(self) -> None:
        """Exactly one result for each job rests on `create`, which not every S3 server honours."""
        path = f"probe-{uuid4().hex}"
        exclusive = self.create(path, b"1") and not self.create(path, b"2")
        self.remove(path)
        if not exclusive:
            raise SettingsError("the store does not support conditional writes (If-None-Match)")

    def read(self, path: str) -> bytes | None:
        with _explained(), suppress(FileNotFoundError):
            return bytes(self._fs.cat_file(self._full(path)))
        return None

    def blocks(self, path: str) -> Iterator[bytes]:
        with _explained(), self._fs.open(self._full(path), "rb") as file:
            while block := file.read(_BLOCK):
                yield block

    @contextmanager
    def reading(self, path: str) -> Iterator[RawIOBase]:
        """A file that can seek. From S3, only the parts that are read are fetched."""
        with _explained():
            file = self._fs.open(self._full(path), "rb")
        with file:
            yield file

    def on_disk(self, path: str, spare: Path) -> Path:
        """The file itself in a local store, or else a copy at `spare`."""
        if self._local:
            return Path(self._full(path))
        with spare.open("wb") as copy:
            copy.writelines(self.blocks(path))
        return spare

    def names(self, folder: str) -> list[str]:
        with _explained(), suppress(FileNotFoundError):
            found = (entry.rstrip("/").rpartition("/")[2] for entry in self._fs.ls(self._full(folder), False))
            return sorted(name for name in found if not name.startswith("."))
        return []

    @contextmanager
    def writing(self, path: str) -> Iterator[IO[bytes]]:
        """A large file, which is safe on disk once this ends."""
        with _explained(), self._fs.open(self._full(path), "wb") as file:
            yield file
            if self._local:
                file.flush()
                os.fsync(file.fileno())

    def write(self, path: str, data: bytes) -> None:
        """A reader sees all of the old file or all of the new."""
        with _explained():
            if self._local:
                self._publish(path, data, os.replace)
            else:
                self._fs.pipe_file(self._full(path), data)

    def create(self, path: str, data: bytes) -> bool:
        """Write a file unless it exists. Of all who try with different data, exactly one gets True."""
        with _explained():
            try:
                if self._local:
                    self._publish(path, data, os.link)
                else:
                    self._fs.pipe_file(self._full(path), data, mode="create")
            except OSError:
                # S3 servers word a lost race differently, and a retried request may lose to itself.
                if (winner := self.read(path)) is None:
                    raise
                return winner == data
        return True

    def remove(self, path: str) -> None:
        with _explained(), suppress(FileNotFoundError):
            self._fs.rm(self._full(path), recursive=True)

    def _full(self, path: str) -> str:
        return f"{self._root}/{path}"

    def _publish(self, path: str, data: bytes, name_it: Callable[[Path, Path], None]) -> None:
        """Write a local file aside, and give it its name only once it is whole."""
        folder, slash, _ = path.rpartition("/")
        with self.writing(aside := f"{folder}{slash}.{uuid4().hex}") as file:
            file.write(data)
        draft = Path(self._full(aside))
        try:
            name_it(draft, Path(self._full(path)))
        finally:
            draft.unlink(missing_ok=True)
        # The name, too, must survive a power cut.
        descriptor = os.open(draft.parent, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except FacesrError:
        raise
    except Exception as error:
        # botocore's errors share no base with the file system's.
        cause = error.strerror if isinstance(error, OSError) and error.strerror else error
        raise UnavailableError(f"the job store failed: {cause}") from error
