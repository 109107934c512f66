"""Searches a long video in legs, side by side, and joins the tracks that cross from one to the next.

A leg starts a few seconds before its seam, so that there it follows the same people as the leg before.
The legs depend on the video alone, so any number of cores gives the same faces.
"""

from bisect import bisect_left
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import pairwise
from math import ceil, inf

import numpy as np

from facesr.core import boxes
from facesr.core.arrays import Floats
from facesr.core.bursts import TrackResult
from facesr.core.concurrency import bounded_map, worker_count
from facesr.core.errors import InputError
from facesr.core.frames import Frame
from facesr.core.records import SourceRecord
from facesr.core.settings import Settings
from facesr.detection.detector import Detect
from facesr.pipeline.source_pipeline import SourcePipeline
from facesr.tracking.hit_counts import HitCounts
from facesr.tracking.track import Track
from facesr.video.container import Video
from facesr.video.keyframe_index import Keyframe, VideoFrom, index_keyframes

LONG_S = 60.0
"""A shorter video is searched in one go."""
_LEG_S = 120.0
_RUN_UP_S = 2.0
"""Beyond `max_gap_s`, so that a leg also knows those who are hidden at its seam."""
_SAME_BOX_IOU = 0.5
_SAME_TIME_S = 1e-5

Frames = Generator[Frame]


def passages_in_legs(
    video: Video, frames: Frames, read: Callable[[Video], Frames], detect: Detect, pool: Executor
) -> Generator[TrackResult]:
    """`frames` are the video's own, already begun. `read` gives those of each later leg."""
    run_up_s = video.settings.max_gap_s + _RUN_UP_S
    entries = _starts(index_keyframes(video)[0], video.expected_s, run_up_s, video.settings)
    # Just off the round times that frames have, which two legs may add up a little differently.
    seams_s = [*(entry.time_s + run_up_s - 1e-3 for entry in entries), inf]

    def legs(opened: ExitStack) -> Iterator[_Leg]:
        yield _Leg(video, frames, detect, None, seams_s[0])
        for entry, span_s in zip(entries, pairwise(seams_s), strict=True):
            later = VideoFrom(video, entry)
            yield _Leg(later, opened.enter_context(closing(read(later))), detect, *span_s)

    with (
        ExitStack() as opened,
        closing(bounded_map(pool, _Leg.search, legs(opened), worker_count() + 1)) as done,
    ):
        faces = (track for track in _joined(video.record, done) if track.is_confirmed)
        for number, track in enumerate(faces, start=1):
            if burst := track.buffer.best:
                track.number = number
                yield TrackResult(
                    track.number, track.serial, track.first.time_s, track.latest.time_s, burst, final=True
                )


def _starts(entries: list[Keyframe], length_s: float, run_up_s: float, settings: Settings) -> list[Keyframe]:
    """Of an even number of legs, of about one length."""
    first_s, last_s = settings.start_s or 0, min(length_s, settings.end_s or inf, settings.max_seconds or inf)
    # A damaged header may give any length.
    legs = min(2 * ceil((last_s - first_s) / (2 * _LEG_S)), len(entries) + 1)
    chosen: list[Keyframe] = []
    for leg in range(1, legs):
        wanted_s = first_s + (last_s - first_s) * leg / legs - run_up_s
        for entry in entries[bisect_left(entries, wanted_s, key=lambda entry: entry.time_s) :][:1]:
            if (
                (chosen[-1].time_s if chosen else first_s) + 4 * run_up_s
                < entry.time_s
                < last_s - 4 * run_up_s
            ):
                chosen.append(entry)
    return chosen


def _joined(whole: SourceRecord, legs: Iterator[_Leg]) -> Iterator[Track]:
    """Each track as it ends. If a leg does not start where the one before left off, that one reads on."""
    leading = next(legs)
    while True:
        yield from leading.ended
        leg = next(legs, None)
        if not (leg and leg.arrival and leading.departure and _is_same(leg.arrival, leading.departure)):
            break
        yield from leg.inherit(leading)
        leading.close(whole)
        leading = leg
    yield from leading.rest()
    leading.close(whole)


def _is_same(ours: Frame, theirs: Frame) -> bool:
    """Damage or a jump in time, earlier in the file, gives a frame an unexpected index or clock."""
    first, second = ours.time, theirs.time
    return (
        first.index == second.index
        and max(abs(first.time_s - second.time_s), abs(first.clock_s - second.clock_s)) < _SAME_TIME_S
        and np.array_equal(ours.picture.brightness, theirs.picture.brightness)
    )


@dataclass(frozen=True)
class _Heir:
    """A track as it was at its leg's seam."""

    first_box: Floats
    """Whatever track continues it has this very array."""
    last_index: int
    last_box: Floats


class _Leg:
    def __init__(
        self, video: Video, frames: Frames, detect: Detect, from_s: float | None, to_s: float
    ) -> None:
        self._record, self._frames, self._detect = video.record, frames, detect
        self._camera, self._from_s, self._to_s = SourcePipeline(video.settings), from_s, to_s
        self.arrival: Frame | None = None
        self.departure: Frame | None = None
        self.ended: list[Track] = []
        self._heirs: list[_Heir] = []

    def search(self) -> _Leg:
        try:
            for frame in self._frames:
                self._camera.step(frame, self._detect)
                self.ended += self._camera.ended
                if self._from_s and not self.arrival and frame.time.clock_s >= self._from_s:
                    self._arrive(frame)
                if frame.time.clock_s >= self._to_s:
                    self.departure = frame
                    break
        except InputError:
            self.arrival = None
        return self

    def rest(self) -> Iterator[Track]:
        for frame in self._frames:
            self._camera.step(frame, self._detect)
            yield from self._camera.ended
        self._camera.flush()
        yield from self._camera.ended

    def inherit(self, before: _Leg) -> Iterator[Track]:
        """Continue the tracks that the leg before left open, and give those that are not continued."""
        own = {id(track.first_box): track for track in self.ended + self._camera.tracks}
        before._camera.flush()
        for earlier in before._camera.ended:
            twins = (
                heir
                for heir in self._heirs
                if heir.last_index == earlier.last.index
                and boxes.iou(heir.last_box[None], earlier.last_box[None])[0, 0] >= _SAME_BOX_IOU
            )
            if (twin := next(twins, None)) and (track := own.pop(id(twin.first_box), None)):
                track.resume(earlier)
            else:
                yield earlier

    def close(self, whole: SourceRecord) -> None:
        self._frames.close()
        if (own := self._record) is not whole:
            whole.frames, whole.duration_s = own.frames, own.duration_s
            whole.undecoded_packets, whole.ended_early = own.undecoded_packets, own.ended_early
            whole.timestamp_jumps = own.timestamp_jumps
            whole.damaged_frames += own.damaged_frames
            whole.interlaced |= own.interlaced

    def _arrive(self, frame: Frame) -> None:
        """All so far is the business of the leg before."""
        self.arrival, self.ended, self._record.damaged_frames = frame, [], 0
        for track in self._camera.tracks:
            track.evidence = HitCounts()
            self._heirs.append(_Heir(track.first_box, track.last.index, track.last_box))
