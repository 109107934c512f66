"""Limits the uploads that are open at once."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from facesr.core.errors import BusyError


class UploadLimit:
    """Counts each owner's uploads separately, so that one owner's slow link never turns another away."""

    def __init__(self, max_per_owner: int) -> None:
        self._max_per_owner = max_per_owner
        self._open: Counter[str] = Counter()

    @contextmanager
    def admitting(self, owner: str) -> Iterator[None]:
        """Count one upload while the block runs. Use it only on the event loop."""
        if self._open[owner] >= self._max_per_owner:
            raise BusyError(f"you have {self._max_per_owner} uploads under way already; try again shortly")
        self._open[owner] += 1
        try:
            yield
        finally:
            self._open[owner] -= 1
