"""Keeps one camera's tracks.

A track goes on only while its pixels can be followed from frame to frame and the detector agrees.
Any break starts a new track, which takes over the lost one if it looks the same and is where that
one was heading. So a wrong guess can cost a repeat or a miss, but cannot put two people in a burst.
"""

from itertools import count

import numpy as np

from facesr.core import boxes
from facesr.core.arrays import Floats
from facesr.core.boxes import Detections
from facesr.core.frames import Frame
from facesr.core.settings import Settings
from facesr.restoration import quality
from facesr.tracking.hit_counts import HitCounts
from facesr.tracking.track import Track

KEEP_SHARE = 0.6
"""A detection with this share of `min_score` keeps a track going."""
START_SHARE = 0.8
_SAME_BOX_IOU = 0.4
_UNSEEN_S = 0.7
SAME_HEAD = 0.6
"""About one pair of strangers in a hundred reaches this likeness."""
_CLEAR_LEAD = 0.05
_HEAD_CONTEXT = 1.3
_ALONE_SIZES = 2.5
_IN_STRIDE_S = 0.35
_IN_STRIDE_CREDIT = 0.2


class Tracker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.tracks: list[Track] = []
        self._serials = count(1)

    def wanted(self, clock_s: float) -> Floats:
        """Boxes where the detector should look even if nothing moves."""
        recent = (t for t in self.tracks if clock_s - t.last.clock_s <= _UNSEEN_S)
        return np.array([track.expected(clock_s) for track in recent]).reshape(-1, 4)

    def advance(self, frame: Frame, found: Detections | None) -> list[Track]:
        """Take the next frame, with detections if it was searched, and return the tracks that ended."""
        clock_s = frame.time.clock_s
        resting = {track for track in self._in_view() if found is None and track.rests_at(clock_s)}
        for track in self._in_view():
            if clock_s - track.last.clock_s > _UNSEEN_S and found is None:
                track.lose()
            elif track not in resting:
                track.follow(frame)
        if found is None:
            self._keep_views(frame, Detections.empty(), {}, resting)
            return []
        found = found[boxes.size(found.xyxy) >= self._settings.min_face_px]
        sighted = self._match(frame, found)
        self._keep_views(frame, found, sighted, resting)
        self._resume(list(sighted))
        gone = [
            t for t in self.tracks if not t.in_view and clock_s - t.last.clock_s > self._settings.max_gap_s
        ]
        self.tracks = [track for track in self.tracks if track not in gone]
        return gone

    def flush(self) -> list[Track]:
        """End every track."""
        ended, self.tracks = self.tracks, []
        for track in ended:
            track.lose()
        return ended

    def _in_view(self) -> list[Track]:
        return [track for track in self.tracks if track.in_view]

    def _keep_views(
        self, frame: Frame, found: Detections, sighted: dict[Track, int], resting: set[Track]
    ) -> None:
        active = self._in_view()
        if resting.issuperset(active):
            return
        now = np.array([found.xyxy[sighted[track]] if track in sighted else track.box for track in active])
        heads = boxes.around(boxes.centre(now), boxes.extent(now) * _HEAD_CONTEXT)
        near = boxes.intersection(now, heads) > 0
        np.fill_diagonal(near, False)
        if sighted:
            apart_px = np.linalg.norm(boxes.centre(now)[:, None] - boxes.centre(now), axis=2)
            company = (apart_px < _ALONE_SIZES * boxes.size(now)[:, None]).sum(axis=1)
            for track, count_near in zip(active, company.tolist(), strict=True):
                track.alone = count_near == 1
        for track, box, neighbours in zip(active, now, near, strict=True):
            if track in resting:
                continue
            visible = quality.visibility(box, heads[neighbours], frame.picture.width, frame.picture.height)
            if track in sighted:
                score = float(found.score[sighted[track]])
                track.sight(frame, box, score, found.landmarks[sighted[track]], visible)
                track.evidence += HitCounts.of(score, self._settings.min_score)
            track.keep_view(frame, visible)

    def _match(self, frame: Frame, found: Detections) -> dict[Track, int]:
        """Pair followed tracks with detections, start tracks for the rest, and lose the unseen."""
        active = self._in_view()
        overlap = boxes.iou(np.array([track.box for track in active]).reshape(-1, 4), found.xyxy)
        agrees = overlap >= _SAME_BOX_IOU
        sighted = {}
        for track, row, fits in zip(active, agrees, overlap, strict=True):
            # Two tracks on one face means that one has slid onto another person. Trust neither.
            if row.any() and agrees[:, fits.argmax()].sum() == 1:
                sighted[track] = int(fits.argmax())
            elif row.any() or frame.time.clock_s - track.last.clock_s > _UNSEEN_S:
                track.lose()
        fresh = set(np.flatnonzero(found.score >= START_SHARE * self._settings.min_score).tolist())
        for row_number in sorted(fresh - set(sighted.values())):
            self.tracks.append(track := Track(frame, found.xyxy[row_number], next(self._serials)))
            sighted[track] = row_number
        return sighted

    def _resume(self, sighted: list[Track]) -> None:
        """Join tracks to the lost ones that they continue, where there is one clear candidate."""
        lost = [track for track in self.tracks if not track.in_view]
        if not lost or not sighted:
            return
        likeness = np.array([[_continuity(old, new) for new in sighted] for old in lost])
        while likeness.max() >= SAME_HEAD:
            row, column = np.unravel_index(likeness.argmax(), likeness.shape)
            best, likeness[row, column] = likeness[row, column], 0
            if best - likeness[row].max() >= _CLEAR_LEAD:
                self.tracks.remove(lost[row])
                sighted[column].resume(lost[row])
                likeness[:, column] = 0
            likeness[row] = 0


def _continuity(old: Track, new: Track) -> float:
    """How alike two tracks look, or 0 where the later one cannot be the earlier one going on."""
    gap_s = new.first.clock_s - old.last.clock_s
    if gap_s <= 0 or (old.number and new.number):
        return 0.0
    size_px = float(boxes.size(new.first_box))
    if not 0.6 < size_px / old.size_px < 1 / 0.6:
        return 0.0
    # She may have gone on, or stopped.
    guesses = boxes.centre(np.array([old.expected(new.first.clock_s), old.last_box]))
    misses = np.hypot(*(guesses - boxes.centre(new.first_box)).T) / size_px
    if misses.min() > 1 + (3 if old.velocity.any() else 10) * gap_s:
        return 0.0
    # A lone walker just where she was heading is hardly anyone else, and the light changes as she goes.
    in_stride = gap_s <= _IN_STRIDE_S and misses[0] < 0.5 < misses[1] and old.alone and new.alone
    return old.likeness(new, any_light=in_stride) + _IN_STRIDE_CREDIT * in_stride
