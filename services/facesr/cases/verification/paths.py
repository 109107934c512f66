"""Records where each face went during a search, and which of those paths may be one person's."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from math import floor, inf

import numpy as np

from facesr.cases.verification.tolerances import TRACKS, TrackTolerances
from facesr.core import boxes
from facesr.core.arrays import Floats
from facesr.core.bursts import Observation
from facesr.core.frames import Frame
from facesr.tracking.appearance import AppearancePatch
from facesr.tracking.linking import link
from facesr.tracking.settings import LINK
from facesr.tracking.track import ActiveTrack
from facesr.tracking.tracker import Tracker
from facesr.tracking.tracklet import Tracklet
from facesr.tracking.views import Views


@dataclass(eq=False)
class FacePath:
    """One unbroken run of a face, with its box in each frame in which it was tracked."""

    observations: list[Observation]
    first_patch: AppearancePatch
    last_patch: AppearancePatch
    stretch: int
    """Numbers the stretches of footage with people in view. An empty picture for `max_gap_s` ends one."""
    before: set[FacePath] = field(default_factory=set)
    after: set[FacePath] = field(default_factory=set)
    """The paths that this one may continue, and those that may continue it."""

    @property
    def first_s(self) -> float:
        return self.observations[0].time.clock_s

    @property
    def last_s(self) -> float:
        return self.observations[-1].time.clock_s

    def box_at(self, clock_s: float) -> Floats:
        """Return the box at a time within the path, interpolated between the observations around it."""
        at = bisect_left(self.observations, clock_s, key=lambda it: it.time.clock_s)
        around = self.observations[max(at - 1, 0) : at + 1]
        clocks_s = [it.time.clock_s for it in around]
        return np.array(
            [np.interp(clock_s, clocks_s, edge) for edge in np.array([it.box for it in around]).T]
        )


class FacePaths:
    """Holds the paths of one or more searches of a source."""

    def __init__(self, max_gap_s: float, tolerances: TrackTolerances = TRACKS) -> None:
        self._by_second = defaultdict[int, set[FacePath]](set)
        """The paths that may have a box in each second of the clock."""
        self._tolerances, self._max_gap_s = tolerances, max_gap_s + tolerances.extra_gap_s
        self._link_settings = replace(
            LINK,
            min_size_ratio=tolerances.min_size_ratio,
            min_similarity=tolerances.min_similarity,
            off_course_evidence=0,
            crowd_evidence=0,
            gap_evidence_per_s=0,
            growth_evidence=0,
        )
        self._active: dict[ActiveTrack, FacePath] = {}
        self._lost: list[tuple[Tracklet, FacePath]] = []
        self._stretch, self._empty_s, self._clock_s = 0, 0.0, 0.0

    def observer(self) -> Callable[[Frame, Tracker], None]:
        """Start on another search, and return the driver's `on_tracked` for it."""
        self._active, self._lost, self._empty_s = {}, [], inf
        return self._observe

    def _observe(self, frame: Frame, tracker: Tracker) -> None:
        active, clock_s = tracker.active, frame.time.clock_s
        if active and self._empty_s > self._max_gap_s:
            self._stretch += 1
        # A gap in the recording is no time in which the picture was seen to be empty.
        step_s = min(max(clock_s - self._clock_s, 0), self._tolerances.extra_gap_s)
        self._empty_s, self._clock_s = 0 if active else self._empty_s + step_s, clock_s
        for track in [track for track in self._active if track not in active]:
            path = self._active.pop(track)
            self._extend(path, track)
            self._lost.append((replace(track.tracklet(), best=None, last_emitted=None), path))
        self._lost = [lost for lost in self._lost if not lost[0].has_expired(clock_s, self._max_gap_s)]
        for track in active:
            if track not in self._active:
                patch = track.tracklet().appearance
                self._active[track] = FacePath([track.last_detected], patch, patch, self._stretch)
                self._index(self._active[track], track.last_detected.time.clock_s)
            self._extend(self._active[track], track)
            if track.last_detected.time == frame.time:
                self._link(track, self._active[track])

    def at(self, seen: Observation) -> set[FacePath]:
        """Return the paths that pass through this box at this time."""
        clock_s = seen.time.clock_s
        return {
            path
            for path in self._by_second.get(floor(clock_s), ())
            if path.first_s <= seen.time.tick_s
            and clock_s <= path.observations[-1].time.tick_s
            and boxes.pair_iou(path.box_at(clock_s), seen.box) >= self._tolerances.min_iou
        }

    def ending_near(self, which: str, clock_s: float) -> set[FacePath]:
        """Return the paths whose "first" or "last" observation is at about this time."""
        return {
            path
            for path in self._by_second.get(floor(clock_s), ())
            if abs((path.first_s if which == "first" else path.last_s) - clock_s)
            <= self._tolerances.same_end_s
        }

    def _extend(self, path: FacePath, track: ActiveTrack) -> None:
        if track.last_tracked.time.clock_s > path.last_s:
            since_s = path.last_s
            path.observations.append(track.last_tracked)
            path.last_patch = track.tracklet().appearance
            self._index(path, since_s)

    def _index(self, path: FacePath, since_s: float) -> None:
        for second in range(floor(since_s) - 1, floor(path.last_s) + 2):
            self._by_second[second].add(path)

    def _link(self, track: ActiveTrack, path: FacePath) -> None:
        """Unlike the tracker, keep every link that is possible, because another machine may have made it."""
        later = replace(track.tracklet(), first=path.observations[0])
        for tracklet, earlier in self._lost:
            # An earlier method had no views, and linked by the patches alone.
            guises = tracklet, replace(tracklet, views=Views())
            if earlier not in path.before and any(link([it], [later], self._link_settings) for it in guises):
                path.before.add(earlier)
                earlier.after.add(path)


def connected(paths: Iterable[FacePath]) -> set[FacePath]:
    """Return these paths, all that lead to them, and all that go on from them."""
    found = set(start := list(paths))
    for direction in ("before", "after"):
        waiting = list(start)
        while waiting:
            onward = getattr(waiting.pop(), direction) - found
            found |= onward
            waiting += onward
    return found
