"""Overload policies: what the driver gives up when frames come faster than it can search them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol


class OverloadPolicy(Protocol):
    def sheds_pass(self) -> bool:
        """Return whether to skip the detection pass that is due now."""


@dataclass(frozen=True)
class BackPressure:
    """Gives up nothing. The source waits."""

    def sheds_pass(self) -> bool:
        return False


BACK_PRESSURE = BackPressure()


@dataclass
class LoadShedding:
    """Skips more detection passes in a row, the further a live source lags."""

    lag_s: Callable[[], float]
    """Returns how long the current frame has waited."""
    max_lag_s: float
    on_shed: Callable[[], None]
    steps: int = 8
    """For each such share of `max_lag_s` that the source lags, one more pass in a row is skipped."""
    max_in_a_row: int = 3
    _in_a_row: int = 0

    def sheds_pass(self) -> bool:
        allowed = min(int(self.lag_s() * self.steps / self.max_lag_s), self.max_in_a_row)
        self._in_a_row = self._in_a_row + 1 if self._in_a_row < allowed else 0
        if self._in_a_row:
            self.on_shed()
        return self._in_a_row > 0
