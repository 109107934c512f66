"""The few file operations that jobs need, on a local folder or on S3."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import RawIOBase
from itertools import takewhile
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

from fsspec.core import split_protocol, url_to_fs

from facesr import liveness
from facesr.core.errors import FacesrError, SettingsError, UnavailableError
from facesr.serve.disks import is_disk_full

_BLOCK = 2**20
_S3_PART = 8 * 2**20


class Store:
    """Paths are relative, and never come from a client. A fault raises `UnavailableError`."""

    def __init__(self, url: str) -> None:
        protocol = split_protocol(url)[0] or "file"
        if protocol not in ("file", "s3"):
            raise SettingsError("the store must be a folder or an s3:// URL")
        self._local = protocol == "file"
        s3: dict[str, Any] = {"use_listings_cache": False, "default_block_size": _S3_PART}
        self._fs, self._root = url_to_fs(url, **({"auto_mkdir": True} if self._local else s3))
        self.folder = Path(self._root) if self._local else None
        """The store's folder, or None if the store is on S3."""
        if self.folder:
            _make_private(self.folder)

    @property
    def url(self) -> str:
        """The store's location, in a form that does not depend on the working folder."""
        return self._root if self._local else f"s3://{self._root}"

    def check(self) -> None:
        """Check that `create` is exclusive. Jobs rely on that, and not every S3 server honours it."""
        path = f"probe-{uuid4().hex}"
        try:
            exclusive = self.create(path, b"1") and not self.create(path, b"2")
        except UnavailableError as error:
            if not is_disk_full(error):
                raise
            # The service must start on a full disk, so that its jobs can be downloaded and deleted.
            exclusive = True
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
        """Open a seekable file. From S3, only the parts that are read are fetched."""
        with _explained():
            file = self._fs.open(self._full(path), "rb")
        with file:
            yield file

    def fetch(self, path: str, target: Path, should_stop: Callable[[], bool] = lambda: False) -> Path:
        """Make the file readable at `target`: as a link into a local store, or else as a copy."""
        if self._local:
            target.symlink_to(self._full(path))
            return target
        with target.open("wb") as copy:
            copy.writelines(takewhile(lambda _: not should_stop(), self.blocks(path)))
        return target

    def names(self, folder: str) -> list[str]:
        with _explained(), suppress(FileNotFoundError):
            found = (entry.rstrip("/").rpartition("/")[2] for entry in self._fs.ls(self._full(folder), False))
            return sorted(name for name in found if not name.startswith("."))
        return []

    @contextmanager
    def writing(self, path: str) -> Iterator[IO[bytes]]:
        """Open a large file for writing. It is durable once the block ends."""
        with _explained(), self._fs.open(self._full(path), "wb") as file:
            yield file
            if self._local:
                file.flush()
                os.fsync(file.fileno())

    def write(self, path: str, data: bytes) -> None:
        """Replace a file atomically: a reader sees all of the old file or all of the new one."""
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

    @contextmanager
    def holding(self, marker: str) -> Iterator[None]:
        """Keep a marker file locked while the block runs. S3 has no locks, so there this does nothing."""
        with ExitStack() as stack:
            if self.folder:
                with _explained():
                    (self.folder / marker).parent.mkdir(parents=True, exist_ok=True)
                    stack.enter_context(liveness.holding(self.folder / marker))
            yield
            # On a network file system that does not share locks, another gateway may have swept it away.
            if self.folder and not (self.folder / marker).exists():
                raise UnavailableError("the job store lost the files; it must support file locks")

    def is_abandoned(self, marker: str) -> bool:
        return bool(self.folder and liveness.is_abandoned(self.folder / marker))

    def _full(self, path: str) -> str:
        return f"{self._root}/{path}"

    def _publish(self, path: str, data: bytes, name_it: Callable[[Path, Path], None]) -> None:
        """Write a local file aside, and give it its name only once it is whole."""
        folder, slash, _ = path.rpartition("/")
        aside = f"{folder}{slash}.{uuid4().hex}"
        draft = Path(self._full(aside))
        try:
            with self.writing(aside) as file:
                file.write(data)
            name_it(draft, Path(self._full(path)))
        finally:
            draft.unlink(missing_ok=True)
        # The name, too, must survive a power cut.
        descriptor = os.open(draft.parent, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _make_private(folder: Path) -> None:
    """Create the store's folder, or close an existing one to other users."""
    with _explained():
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        mode = folder.stat().st_mode
    if mode & stat.S_ISVTX:
        raise SettingsError(f"{folder} is shared between users; give the store a folder of its own")
    if mode & 0o077:
        try:
            folder.chmod(0o700)
        except OSError as error:
            raise SettingsError(
                f"cannot make the store {folder} private ({error.strerror}); give it a folder that you own"
            ) from None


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
