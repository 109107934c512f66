"""Watches the free space on the disks that a gateway writes to."""

import errno
import os
import time
from collections.abc import Mapping
from pathlib import Path

DISK_FULL = "the server's disk is full; try again when there is room"


def is_disk_full(error: BaseException | None) -> bool:
    """Return True if the error, or one that caused it, is a full disk or an exhausted quota."""
    while error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            return True
        error = error.__cause__
    return False


class DiskMonitor:
    """A disk counts as full while it has almost no space, or while a job needs more than it has."""

    def __init__(self, folders: Mapping[str, Path], min_free_bytes: int, retry_s: float) -> None:
        """`folders` is keyed by what each one is, in the words that a client is to read."""
        self._folders, self._min_free_bytes, self._retry_s = folders, min_free_bytes, retry_s
        self._shortages: dict[str, tuple[int, float]] = {}
        """For each folder, the free space that proved too little, and when that is to be tried again."""
        self.fault: str | None = None
        """Which disk was full at the last check, if one was."""

    def check(self) -> None:
        self.fault = next(filter(None, map(self._fault_of, self._folders)), None)

    def report_shortage(self, name: str) -> None:
        """Count a folder's disk as full until it has more room than now, or until `retry_s` has passed.

        The free space alone would miss a quota, and a job that has just given back what it wrote.
        """
        if folder := self._folders.get(name):
            self._shortages[name] = _free_bytes(folder), time.monotonic() + self._retry_s
            self.check()

    def _fault_of(self, name: str) -> str | None:
        too_little, retry_at_s = self._shortages.get(name, (0, 0))
        needed = self._min_free_bytes + (too_little if time.monotonic() < retry_at_s else 0)
        try:
            is_full = _free_bytes(self._folders[name]) < needed
        except OSError as error:
            return f"the {name} cannot be reached: {error.strerror}"
        return f"the disk of the {name} is full (no space left); make room on it" if is_full else None


def _free_bytes(folder: Path) -> int:
    status = os.statvfs(folder)
    # A file system with no fixed number of inodes reports none at all.
    out_of_inodes = status.f_files and not status.f_favail

    return 0 if out_of_inodes else status.f_bavail * status.f_frsize
