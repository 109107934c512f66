"""The reconnect policy for cameras and servers: what counts as a drop, the back-off, and when to give up."""

import logging
import random
import time
from collections.abc import Callable
from dataclasses import dataclass

from facesr.core.errors import SettingsError

type StoppedWithin = Callable[[float], bool]
"""Waits up to so many seconds, and returns whether the run has been stopped. `Event.wait` is one."""


@dataclass(frozen=True)
class ReconnectPolicy:
    """The deadlines and the back-off of a connection. All are in seconds."""

    timeout_s: float = 10
    """A camera that sends nothing for this long has dropped."""
    keyframe_timeout_s: float = 60
    """So has one that sends packets for this long, none of which starts a picture that decodes."""
    first_delay_s: float = 0.25
    """The wait before the first retry. It doubles with each failure."""
    max_delay_s: float = 4
    """The longest wait between retries."""
    give_up_s: float = 60
    """An outage this long ends the run. It does not apply to the cameras of `facesr stream`."""
    drain_timeout_s: float = 15
    """After a request to stop, a server that is silent for this long is not waited for."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not (value > 0 or (name == "give_up_s" and value == 0)):
                raise SettingsError(f"reconnect policy: {name} must be greater than 0")


class Backoff:
    """Paces the retries of one peer with jittered exponential back-off, and logs each new cause once."""

    def __init__(self, policy: ReconnectPolicy, stopped_within: StoppedWithin) -> None:
        self._policy, self._stopped_within = policy, stopped_within
        self._delay_s = policy.first_delay_s
        self._last_cause = ""
        self._heard_at = self._retried_at = time.monotonic()

    @property
    def expired(self) -> bool:
        """Whether the outage has lasted long enough to give up."""
        return time.monotonic() - self._heard_at >= self._policy.give_up_s

    def heard(self) -> None:
        """Note that the peer is working now."""
        self._heard_at, self._last_cause = time.monotonic(), ""
        # A peer that accepts each connection and drops it at once must not be retried at full speed.
        if self._heard_at - self._retried_at > self._policy.max_delay_s:
            self._delay_s = self._policy.first_delay_s

    def wait(self, cause: str) -> bool:
        """Wait until the next retry is due. Return False if the run was stopped instead."""
        if self._stopped_within(0):
            return False
        if cause != self._last_cause:
            logging.getLogger(__name__).warning("%s; trying again", cause)
        delay_s = min(self._delay_s, self._policy.max_delay_s)
        # The jitter keeps cameras that dropped together from all coming back at the same instant.
        stopped = self._stopped_within(random.uniform(0.5, 1) * delay_s)
        self._delay_s, self._last_cause, self._retried_at = 2 * delay_s, cause, time.monotonic()
        return not stopped
