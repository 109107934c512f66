"""The per-source half of the pipeline: the motion gate and the tracker. It calls no model."""

from collections.abc import Mapping
from dataclasses import replace
from math import inf

from facesr.core.boxes import Detections
from facesr.core.frames import Frame
from facesr.core.settings import Settings
from facesr.detection.detector import Region
from facesr.detection.motion_gate import MotionGate
from facesr.pipeline.cuts import is_cut
from facesr.pipeline.events import (
    Boundary,
    BurstReady,
    Cut,
    Progressed,
    SearchEvent,
    SegmentEnded,
    TrackEnded,
    TracksDetected,
    TracksLinked,
    TrackStarted,
)
from facesr.pipeline.settings import PIPELINE, PipelineSettings
from facesr.tracking.track import ActiveTrack
from facesr.tracking.tracker import Tracker
from facesr.tracking.tracklet import Emission, Tracklet
from facesr.tracking.views import View


class SourcePipeline:
    """For each frame in turn, search its `regions`, describe its `views`, and give both to `step`.

    A `segmented` pipeline starts afresh at each segment boundary. So what it returns for a segment does not
    depend on what came before, and a pipeline that starts `at_boundary` returns exactly the same.
    """

    def __init__(
        self,
        settings: Settings,
        *,
        live: bool = False,
        segmented: bool = False,
        at_boundary: bool = False,
        thresholds: PipelineSettings = PIPELINE,
    ) -> None:
        self._settings, self._thresholds = settings, thresholds
        self._live, self._segmented, self._starts_at_boundary = live, segmented, at_boundary
        self._gate, self.tracker = MotionGate(settings), Tracker(settings)
        self._previous: Frame | None = None
        self._starts_shot = True
        """The latest frame is the first, or the first after a cut."""
        self._is_lone_still = False
        """The latest frame is a photograph that has nothing to do with the frame before."""
        self._confirmed: set[int] = set()
        self._next_boundary_s, self._next_progress_s = inf, -inf
        self._linkable_until_s: float | None = None
        """Until this time, a detected track may continue one from the segment before."""

    def is_pass_due(self, frame: Frame) -> bool:
        return self._gate.is_due(frame)

    def regions(self, frame: Frame, shed: bool = False) -> list[Region] | None:
        """Go on to this frame. Return the regions to search, or None between passes. `shed` skips a pass."""
        if shed:
            self._gate.skip_pass(frame)
        elif not self._live and self.tracker.pace.wants_pass(frame.time):
            self._gate.hurry()
        self._starts_shot = not self._previous or is_cut(self._previous, frame, self._thresholds)
        if self._starts_shot or frame.time.has_reached(self._next_boundary_s):
            # A new gate asks for the whole picture at once.
            self._gate = MotionGate(self._settings)
        regions = self._gate.regions(frame, self.tracker.predicted_boxes)
        if not self._starts_shot:
            self.tracker.follow(frame, is_pass=regions is not None)
        return regions

    def views(self, frame: Frame, found: Detections) -> dict[int, View]:
        """Return what the embedder should be shown of the faces that were found, by their rows."""
        starts_afresh = self._starts_shot or frame.time.has_reached(self._next_boundary_s)
        rows = self.tracker.rows_to_view(frame, found, starts_afresh)
        return {row: View.cut(frame.picture, found.xyxy[row]) for row in rows}

    def step(self, frame: Frame, found: Detections | None, views: Mapping[int, View]) -> list[SearchEvent]:
        """Take the frame, with the faces that were found in its regions, if it had any, and their views."""
        events: list[SearchEvent] = []
        is_first, clock_s = self._previous is None, frame.time.clock_s
        if self._starts_shot and not is_first:
            events += [*self._end_tracks(), Cut()]
        self._previous, self._is_lone_still = frame, self._starts_shot and frame.standalone
        shared = is_first and self._starts_at_boundary
        if frame.time.has_reached(self._next_boundary_s):
            events += self._track(frame, found, views)
            events.append(SegmentEnded(Boundary.at(frame), self.tracker.flush(), self.tracker.tracks_started))
            self.tracker, self._confirmed, shared = Tracker(self._settings), set(), True
        if self._segmented and (is_first or shared):
            self._next_boundary_s = self._thresholds.next_boundary_s(frame.time.tick_s)
        if shared:
            self._linkable_until_s = clock_s + self._settings.max_gap_s
        events += self._track(frame, found, views, shared)
        if found is not None or clock_s >= self._next_progress_s:
            self._next_progress_s = clock_s + self._thresholds.progress_s
            events.append(Progressed(clock_s, self._settled_s(clock_s)))
        return events

    def flush(self) -> list[SearchEvent]:
        """End the source, and with it the open tracks."""
        return [*self._end_tracks(), Progressed(inf, inf)]

    def _end_tracks(self) -> list[SearchEvent]:
        self._confirmed.clear()
        ended = self.tracker.flush()
        if self._is_lone_still:
            ended = [replace(tracklet, hits=tracklet.hits.as_only_view()) for tracklet in ended]
        return [TrackEnded(tracklet) for tracklet in ended]

    def _track(
        self, frame: Frame, found: Detections | None, views: Mapping[int, View], shared: bool = False
    ) -> list[SearchEvent]:
        update, clock_s = self.tracker.update(frame, found, views, shared), frame.time.clock_s
        if found is None:
            return []
        events: list[SearchEvent] = [TracksLinked(*pair) for pair in update.linked]
        if self._linkable_until_s is not None:
            events.append(TracksDetected(update.detected))
            if clock_s > self._linkable_until_s:
                self._linkable_until_s = None
        self._confirmed &= self.tracker.tracks.keys()
        for tracklet in update.detected:
            if (
                tracklet.track_id not in self._confirmed
                and tracklet.is_confirmed
                and not tracklet.is_doubtful
            ):
                self._confirmed.add(tracklet.track_id)
                events.append(TrackStarted(tracklet.track_id, tracklet.first))
        events += map(TrackEnded, update.ended)
        for track in list(self.tracker.tracks.values()):
            if (due := self._provisional(track, clock_s)) and due.is_confirmed and not due.is_doubtful:
                self.tracker.mark_emitted(due)
                events.append(BurstReady(due))
        return events

    def _provisional(self, track: ActiveTrack | Tracklet, clock_s: float) -> Tracklet | None:
        """Return an open track if its burst is due, because the person lingers or seems to have left."""
        emitted = track.last_emitted or Emission(track.first.time.clock_s, 0.0)
        if isinstance(track, Tracklet):
            departed = self._live and clock_s - track.last_tracked.time.clock_s >= self._thresholds.departed_s
            return track if departed and track.best and track.best.quality > emitted.quality else None
        if clock_s - emitted.clock_s < self._settings.linger_s:
            return None
        track.buffer.update_best()
        best = track.buffer.best
        is_better = best and best.quality > emitted.quality * self._thresholds.min_improvement
        return track.tracklet() if is_better else None

    def _settled_s(self, clock_s: float) -> float:
        settings = self._settings
        owed = (track for track in self.tracker.tracks.values() if not (self._live and track.last_emitted))
        earliest_s = min((track.first.time.clock_s for track in owed), default=clock_s)
        if self._live:
            # Something that is watched for long and never confirmed must not hold the time back for ever.
            earliest_s = max(earliest_s, clock_s - settings.linger_s - settings.max_gap_s)
        # A face may have come into view just after the pass before the one that found it.
        return earliest_s - 1 / settings.looks_per_s
