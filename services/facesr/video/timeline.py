"""Turns a stream's timestamps into times for the record and a clock for tracking."""


class Timeline:
    def __init__(self, period_s: float, max_step_s: float = 60) -> None:
        """A step forward by more than `max_step_s`, like any step back, is a jump in the timestamps."""
        self._max_step_s = max_step_s
        self.period_s = period_s
        """The latest plausible time between frames."""
        self.start_s: float | None = None
        self.jumps = 0
        self._time_s = self._clock_s = 0.0

    def resume(self, start_s: float, time_s: float, clock_s: float) -> None:
        """Go on from an earlier reading of the stream, in which the next frame had these times."""
        self.start_s, self._time_s, self._clock_s = start_s, time_s - self.period_s, clock_s - self.period_s

    def advance(self, stamp_s: float | None) -> tuple[float, float]:
        """Return the next frame's time since the first, and its clock. No timestamp means one period on."""
        if self.start_s is None:
            self.start_s = stamp_s or 0.0
            return 0.0, 0.0
        time_s = self._time_s + self.period_s if stamp_s is None else stamp_s - self.start_s
        step_s = time_s - self._time_s
        if 0 < step_s <= self._max_step_s:
            self.period_s = min(step_s, 1.0)
        else:
            # This is a wrap, a reset or a long gap. One wrong timestamp must not move the clock for good.
            self.jumps += step_s != 0
            step_s = self.period_s
        self._time_s = time_s
        self._clock_s += step_s
        return time_s, self._clock_s
