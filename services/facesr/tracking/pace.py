"""Notices a time-lapse, in which a face jumps from one frame to the next."""

from math import inf

from facesr.core.frames import FrameTime
from facesr.tracking.settings import PACE, PaceSettings


class Pace:
    """Each new, clear face votes with its first step. In ordinary video nearly all of them stay put."""

    def __init__(self, settings: PaceSettings = PACE) -> None:
        self._settings, self._votes, self._until_s = settings, 0, -inf

    def vote(self, clock_s: float, step_s: float, moved: float) -> None:
        """Take a face that moved by so many of its sizes in one frame. A lost one moved infinitely far."""
        settings = self._settings
        if step_s <= settings.max_step_s:
            votes = self._votes + (1 if moved > settings.jump else -1)
            self._votes = min(max(votes, -settings.max_votes), settings.max_votes)
            self._until_s = (
                inf if self._votes >= settings.sure_votes else clock_s + self._votes * settings.vote_s
            )

    def wants_pass(self, time: FrameTime) -> bool:
        return time.index == self._settings.first_look_index or self.speed_up(time.clock_s) > 1

    def speed_up(self, clock_s: float) -> float:
        """Return how many times faster than life the footage is taken to run."""
        return self._settings.speed_up if clock_s < self._until_s else 1
