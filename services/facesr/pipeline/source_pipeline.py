"""The only place where stages are chained.

    frames -> Camera.step (where to look, detector, tracks) -> passages -> make_still

A `Camera` holds one source's state and calls no model. Only regions go to the detector and only
finished bursts to the restorer, so both can be anywhere; `passages_in` is the plain way to drive it.
"""

from collections.abc import Generator, Iterable
from itertools import count

from facesr.core.bursts import TrackResult
from facesr.core.frames import Frame
from facesr.core.settings import Settings
from facesr.detection.detector import Detect
from facesr.detection.motion_gate import MotionGate
from facesr.tracking.track import Track
from facesr.tracking.tracker import KEEP_SHARE, Tracker

_CLEARLY_BETTER = 1.25
_LEFT_S = 0.4
"""On a live camera, a face unseen for this long gets its still, though its track may yet go on."""


class SourcePipeline:
    """Takes one source's frames in turn.

    Only a `live` camera gives passages that are not final: nobody waits for them from a file.
    """

    def __init__(self, settings: Settings, live: bool = False) -> None:
        self._settings, self._live = settings, live
        self._lookout, self._tracker = MotionGate(settings), Tracker(settings)
        self._picture_size: tuple[int, int] | None = None
        self._numbers = count(1)
        self.ended: list[Track] = []
        """Every track that the last `step` or `flush` ended, whether it counts as a face or not."""

    @property
    def tracks(self) -> list[Track]:
        return self._tracker.tracks

    @property
    def confirmed(self) -> list[Track]:
        """The open tracks that count as faces."""
        return [track for track in self.tracks if track.is_confirmed]

    def settled_s(self, clock_s: float) -> float:
        """Everyone seen before this time on the clock has been given out in a passage."""
        owed = [t.first.clock_s for t in self._tracker.tracks if not (self._live and t.number)]
        # Something that is watched for long and never confirmed must not hold the time back for ever.
        oldest_s = clock_s - self._settings.linger_s - self._settings.max_gap_s if self._live else -1
        return max(min([clock_s, *owed]), oldest_s) - 1 / self._settings.looks_per_s

    def wants_look(self, frame: Frame) -> bool:
        return self._lookout.is_due(frame)

    def step(self, frame: Frame, detect: Detect, shed: bool = False) -> list[TrackResult]:
        """With `shed`, a search that is due is left out."""
        if shed:
            self._lookout.pass_turn(frame)
        self.ended, picture_size = [], (frame.picture.width, frame.picture.height)
        if picture_size != self._picture_size:
            self._picture_size, self._lookout = picture_size, MotionGate(self._settings)
            self.ended += self._tracker.flush()
        regions = self._lookout.regions(frame, self._tracker.wanted)
        found = None if regions is None else detect(regions, KEEP_SHARE * self._settings.min_score)
        self.ended += self._tracker.advance(frame, found)
        lingering = [t for t in self.tracks if found is not None and self._is_due(t, frame.time.clock_s)]
        ended, early = self._passages(self.ended, final=True), self._passages(lingering, final=False)
        return ended + early if self._live else ended

    def flush(self) -> list[TrackResult]:
        """End the open tracks."""
        self.ended = self._tracker.flush()
        return self._passages(self.ended, final=True)

    def _is_due(self, track: Track, clock_s: float) -> bool:
        """Someone who lingers gets a first still, and another only when it is clearly better."""
        since_s, quality = track.given_out or (track.first.clock_s, 0.0)
        if not track.in_view:
            left = self._live and clock_s - track.latest.clock_s >= _LEFT_S
            return left and track.buffer.best is not None and track.buffer.best.quality > quality
        if clock_s - since_s < self._settings.linger_s:
            return False
        track.buffer.settle()
        return track.buffer.best is not None and track.buffer.best.quality > quality * _CLEARLY_BETTER

    def _passages(self, tracks: list[Track], final: bool) -> list[TrackResult]:
        passages = []
        for track in tracks:
            if (burst := track.buffer.best) and track.is_confirmed:
                track.number = track.number or next(self._numbers)
                track.given_out = (track.latest.clock_s, burst.quality)
                passages.append(
                    TrackResult(
                        track.number, track.serial, track.first.time_s, track.latest.time_s, burst, final
                    )
                )
        return passages


def passages_in(
    frames: Iterable[Frame], detect: Detect, settings: Settings, live: bool = False
) -> Generator[TrackResult]:
    camera = SourcePipeline(settings, live)
    for frame in frames:
        yield from camera.step(frame, detect)
    yield from camera.flush()
