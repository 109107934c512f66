"""Private temporary folders, which the next server removes if their process was killed."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from facesr.liveness import holding, is_abandoned

_PREFIX = "facesr-"
_MARKER = ".in-use"


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """Make a folder that only this user can enter, in `parent` or else in the temporary folder.

    Those that dead processes left there are removed first.
    """
    parent = parent or Path(tempfile.gettempdir())
    remove_abandoned(parent)
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
    try:
        with holding(folder / _MARKER):
            try:
                yield folder
            finally:
                _remove(folder)
    finally:
        with suppress(OSError):
            folder.rmdir()


def remove_abandoned(parent: Path) -> None:
    """Remove this user's scratch folders whose process has died. Folders with no marker are not ours."""
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            is_ours = not folder.is_symlink() and folder.stat().st_uid == os.geteuid()
            if is_ours and is_abandoned(folder / _MARKER):
                _remove(folder)


def _remove(folder: Path) -> None:
    """Remove the marker last, so that a removal that is cut short is finished at the next start."""
    with suppress(OSError):
        for entry in folder.iterdir():
            if entry.is_dir(follow_symlinks=False):
                shutil.rmtree(entry, ignore_errors=True)
            elif entry.name != _MARKER:
                entry.unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)
