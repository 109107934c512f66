"""The multi-object tracker of one source, or of one segment of it.

A tracklet goes on only while its template matches from frame to frame and the detector and the embedder
agree. Any break starts a new tracklet, which `linking` may join to the lost one.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from facesr.core import boxes
from facesr.core.arrays import Floats
from facesr.core.boxes import Detections
from facesr.core.bursts import Observation
from facesr.core.frames import Frame
from facesr.core.settings import Settings
from facesr.restoration import quality
from facesr.tracking.hit_counts import HitCounts
from facesr.tracking.linking import is_glimpse_between, link
from facesr.tracking.pace import Pace
from facesr.tracking.settings import PACE, TRACKER, VIEWS, TrackerSettings
from facesr.tracking.track import ActiveTrack
from facesr.tracking.tracklet import Emission, Tracklet
from facesr.tracking.views import View


@dataclass(frozen=True)
class TrackerUpdate:
    """What one frame changed."""

    detected: list[Tracklet] = field(default_factory=list)
    """The tracks that had a detection in the frame, after linking."""
    linked: list[tuple[int, Tracklet]] = field(default_factory=list)
    """The id of each lost track that goes on, with each tracklet that joins it and gives up its own id."""
    ended: list[Tracklet] = field(default_factory=list)


class Tracker:
    def __init__(self, settings: Settings, thresholds: TrackerSettings = TRACKER) -> None:
        self._settings, self._thresholds = settings, thresholds
        self.tracks_started, self.pace = 0, Pace()
        self._idle: set[ActiveTrack] = set()
        self.tracks: dict[int, ActiveTrack | Tracklet] = {}
        """The open tracks by id, in the order in which their last tracklets began. A lost one is a value."""

    @property
    def min_score(self) -> float:
        """The lowest score of a detection that the tracker can use."""
        return self._thresholds.keep_score_share * self._settings.min_score

    @property
    def _start_score(self) -> float:
        return self._thresholds.start_score_share * self._settings.min_score

    @property
    def active(self) -> list[ActiveTrack]:
        return [track for track in self.tracks.values() if isinstance(track, ActiveTrack)]

    @property
    def lost(self) -> list[Tracklet]:
        return [track for track in self.tracks.values() if isinstance(track, Tracklet)]

    def predicted_boxes(self, clock_s: float) -> Floats:
        """Return the boxes where the detector should search even if nothing moves."""
        recent = (track for track in self.tracks.values() if not self._is_overdue(track, clock_s))
        return np.array([track.motion.predict(clock_s) for track in recent]).reshape(-1, 4)

    def follow(self, frame: Frame, is_pass: bool) -> None:
        """Move each track to the next frame by its template. `update` then finishes the frame."""
        clock_s, active = frame.time.clock_s, self.active
        self._idle = {track for track in active if not is_pass and track.is_idle(clock_s)}
        for track in active:
            is_overdue = not is_pass and self._is_overdue(track, clock_s)
            if is_overdue or not (track in self._idle or self._match_template(track, frame)):
                self._lose(track)

    def rows_to_view(self, frame: Frame, found: Detections, afresh: bool) -> list[int]:
        """Return the detections that the embedder should see: new faces, and tracked ones that are due.

        Where tracking starts `afresh`, every face is new, whatever this tracker has seen.
        """
        active, clock_s = [] if afresh else self.active, frame.time.clock_s
        expected = np.array([track.motion.box for track in active]).reshape(-1, 4)
        is_on = boxes.iou(found.xyxy, expected) >= self._thresholds.match_iou
        overdue_s = np.where(is_on, [track.view_overdue_s(clock_s) for track in active], -np.inf)
        overdue_s = overdue_s.max(axis=1, initial=-np.inf)
        overdue_s[(is_on.sum(axis=1) != 1) & (found.score >= self._start_score)] = np.inf
        least_px = np.where(found.score < self._settings.min_score, VIEWS.min_weak_px, 0)
        overdue_s[boxes.size(found.xyxy) < np.maximum(least_px, self._settings.min_face_px)] = -np.inf
        count = min(int(np.isposinf(overdue_s).sum()), VIEWS.new_per_pass) + VIEWS.per_pass
        rows = np.argsort(-overdue_s, kind="stable")[:count]
        return [row for row in rows.tolist() if overdue_s[row] >= 0]

    def update(
        self, frame: Frame, found: Detections | None, views: Mapping[int, View], shared: bool = False
    ) -> TrackerUpdate:
        """Take the frame's detections, if it had a detection pass, and their views by row.

        A `shared` frame was also the last of the segment before. Any detection there may be a face that was
        being tracked, so each starts a track, and none counts as a hit a second time.
        """
        clock_s = frame.time.clock_s
        if found is None:
            self._end_frame(frame, None, {}, {})
            return TrackerUpdate()
        matches = self._associate(frame, found, views, 0 if shared else self._start_score)
        self._end_frame(frame, found, views, matches)
        if not shared:
            for track, row in matches.items():
                track.hits += HitCounts.of(
                    float(found.score[row]), self._settings.min_score, self._thresholds
                )
        linked: list[tuple[int, Tracklet]] = []
        # A track that has just been continued has more views, and may now prove to continue another.
        candidates = list(matches)
        while more := self._link(candidates, clock_s):
            linked += more
            continued = {track_id for track_id, _ in more}
            candidates = [track for track in candidates if track.track_id in continued]
        expired = [track for track in self.lost if track.has_expired(clock_s, self._settings.max_gap_s)]
        for tracklet in expired:
            del self.tracks[tracklet.track_id]
        return TrackerUpdate([track.tracklet() for track in matches], linked, expired)

    def flush(self) -> list[Tracklet]:
        """End every track."""
        for track in self.active:
            self._lose(track)
        ended, self.tracks = self.lost, {}
        return ended

    def mark_emitted(self, tracklet: Tracklet) -> None:
        """Note that an open track's best burst has gone out."""
        assert tracklet.best
        emission = Emission(tracklet.last_tracked.time.clock_s, tracklet.best.quality)
        if isinstance(track := self.tracks[tracklet.track_id], ActiveTrack):
            track.last_emitted = emission
        else:
            self.tracks[track.track_id] = replace(track, last_emitted=emission)

    def _is_overdue(self, track: ActiveTrack | Tracklet, clock_s: float) -> bool:
        return clock_s - track.last_detected.time.clock_s > self._thresholds.max_undetected_s

    def _match_template(self, track: ActiveTrack, frame: Frame) -> bool:
        before, is_found = track.motion, track.match_template(frame)
        is_clear = track.hits.strong_hits and not track.has_faded
        if not before.updates and is_clear and boxes.size(before.box) >= PACE.min_px:
            moved = float(np.abs(track.motion.box - before.box).max() / boxes.size(before.box))
            self.pace.vote(
                frame.time.clock_s, frame.time.clock_s - before.clock_s, moved if is_found else np.inf
            )
        return is_found

    def _lose(self, track: ActiveTrack) -> None:
        track.buffer.update_best()
        self.tracks[track.track_id] = track.tracklet()

    def _associate(
        self, frame: Frame, found: Detections, views: Mapping[int, View], start_score: float
    ) -> dict[ActiveTrack, int]:
        """Match tracks to detections by IoU, start tracks for the rest, and lose overdue tracks."""
        active = self.active
        overlaps = boxes.iou(np.array([track.motion.box for track in active]).reshape(-1, 4), found.xyxy)
        is_large = boxes.size(found.xyxy) >= self._settings.min_face_px
        overlaps *= is_large
        candidates = overlaps >= self._thresholds.match_iou
        matches = {}
        for track, its_candidates, its_overlaps in zip(active, candidates, overlaps, strict=True):
            # Two tracks on one face mean that one has slid onto another person, so neither is trusted.
            if its_candidates.any() and candidates[:, its_overlaps.argmax()].sum() == 1:
                row = int(its_overlaps.argmax())
                if row in views and (earlier_part := track.cut_by(views[row])):
                    self.tracks[track.track_id] = earlier_part
                else:
                    matches[track] = row
            elif its_candidates.any() or self._is_overdue(track, frame.time.clock_s):
                self._lose(track)
        can_start = np.flatnonzero(is_large & (found.score >= start_score))
        for row in sorted(set(can_start.tolist()) - set(matches.values())):
            self.tracks_started += 1
            track = ActiveTrack(self.tracks_started, Observation(frame.time, found.xyxy[row]))
            self.tracks[track.track_id], matches[track] = track, row
        return matches

    def _end_frame(
        self,
        frame: Frame,
        found: Detections | None,
        views: Mapping[int, View],
        matches: dict[ActiveTrack, int],
    ) -> None:
        """Give each track its detection, and tell it how much of its face the other heads hide."""
        active = self.active
        if self._idle.issuperset(active):
            return
        faces = np.array([found.xyxy[matches[t]] if found and t in matches else t.motion.box for t in active])
        heads = boxes.around(boxes.centre(faces), boxes.extent(faces) * self._thresholds.head_context)
        hidden_by = boxes.intersection(faces, heads) > 0
        np.fill_diagonal(hidden_by, False)
        if matches:
            apart_px = np.linalg.norm(boxes.centre(faces)[:, None] - boxes.centre(faces), axis=2)
            nearby = (apart_px < self._thresholds.isolation_radius * boxes.size(faces)[:, None]).sum(axis=1)
            for track, count in zip(active, nearby.tolist(), strict=True):
                track.isolated = count == 1
        for track, box, others in zip(active, faces, hidden_by, strict=True):
            if track in self._idle:
                continue
            visibility = quality.visibility(box, heads[others], frame.picture.width, frame.picture.height)
            if found and (row := matches.get(track)) is not None:
                track.update_from_detection(
                    frame, box, float(found.score[row]), found.landmarks[row], visibility, views.get(row)
                )
            track.end_frame(frame, visibility)

    def _link(self, detected: list[ActiveTrack], clock_s: float) -> list[tuple[int, Tracklet]]:
        """Let detected tracks continue the lost ones that they clearly are."""
        lost, linked = self.lost, []
        later = [track.tracklet() for track in detected] if lost else []
        pairs = dict(link(lost, later, speed_up=self.pace.speed_up(clock_s)))
        for row, column in pairs.items():
            del self.tracks[lost[row].track_id]
            detected[column].continue_from(lost[row])
            linked.append((lost[row].track_id, later[column]))
        for row, column in pairs.items():
            for other in self.lost:
                if is_glimpse_between(lost[row], later[column], other):
                    del self.tracks[other.track_id]
                    linked.append((lost[row].track_id, other))
        if linked:
            self.tracks = {track.track_id: track for track in self.tracks.values()}
        return linked
