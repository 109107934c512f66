"""Marker files that tell a live process's work from a dead one's, on POSIX systems.

The kernel drops a file lock when its process ends, even by SIGKILL, and a lock, unlike a process id,
is never reused. Probing takes a shared lock, so two probes cannot mistake each other for the owner.
"""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def holding(marker: Path) -> Iterator[None]:
    """Create the marker and keep it locked until the block ends. It is empty, so it fits on a full disk."""
    # The marker gets its name only once it is locked, so that nobody sees it as abandoned.
    draft = marker.with_name(f".{marker.name}.new")
    with draft.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        draft.replace(marker)
        try:
            yield
        finally:
            marker.unlink(missing_ok=True)


def is_abandoned(marker: Path) -> bool:
    """Return True if the marker exists and the process that held it has died."""
    try:
        with marker.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            # Its holder may have finished and removed it since it was opened.
            return marker.exists()
    except OSError:
        return False
