"""Merges the events of a source's segments into one stream, and gives out the track ids and face ids."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf

from facesr.core.bursts import Observation, TrackResult
from facesr.core.settings import Settings
from facesr.pipeline.events import (
    BurstReady,
    Checkpoint,
    Cut,
    Progressed,
    SearchEvent,
    SegmentEnded,
    TrackEnded,
    TracksDetected,
    TracksLinked,
    TrackStarted,
)
from facesr.tracking.linking import join, link
from facesr.tracking.tracklet import Tracklet

type MergedEvent = TrackStarted | TrackResult | TrackEnded | Progressed | Checkpoint


class SegmentMerger:
    """Links the tracks that were open at a boundary to those that the next segment finds.

    It holds only open tracks. Its ids depend on the order of the events, and so on the footage alone.
    """

    def __init__(self, settings: Settings, live: bool, checkpoint: Checkpoint | None = None) -> None:
        """Only a `live` source gives provisional results, because nobody waits for them from a file."""
        self._settings, self._live = settings, live
        self._carried = list(checkpoint.open_tracks) if checkpoint else []
        """Tracks from earlier segments that nothing continues yet."""
        self._continued: dict[int, Tracklet] = {}
        """The others, by the id that their continuation has in this segment."""
        self._announced = set(checkpoint.announced if checkpoint else ())
        self._face_ids = dict(checkpoint.face_ids) if checkpoint else {}
        self._track_count = checkpoint.track_count if checkpoint else 0
        self._face_count = checkpoint.face_count if checkpoint else 0

    def merge(self, event: SearchEvent) -> Iterator[MergedEvent]:
        match event:
            case TrackStarted(local_id, first):
                earlier = self._continued.get(local_id)
                yield from self._announce(self._track_id(local_id), earlier.first if earlier else first)
            case BurstReady(tracklet):
                yield from self._result(self._whole(tracklet), final=False)
            case TrackEnded(tracklet):
                yield from self._end(self._whole(tracklet))
                self._continued.pop(tracklet.track_id, None)
            case TracksLinked(earlier_id, later):
                # The tracker's own link is across a shorter gap, so it overrules one across the boundary.
                if overruled := self._continued.pop(later.track_id, None):
                    self._carried.append(overruled)
                yield from self._absorb(self._whole(later), self._track_id(earlier_id))
            case TracksDetected(tracklets):
                yield from self._link_carried([it for it in tracklets if it.track_id not in self._continued])
            case Cut():
                yield from self._end_expired(inf)
            case Progressed(clock_s, settled_s):
                yield from self._end_expired(clock_s)
                firsts_s = (it.first.time.clock_s for it in (*self._carried, *self._continued.values()))
                owed_s = (first_s - 1 / self._settings.looks_per_s for first_s in firsts_s)
                yield Progressed(clock_s, min([settled_s, *owed_s]))
            case SegmentEnded():
                yield self._carry_over(event)

    def _track_id(self, local_id: int) -> int:
        earlier = self._continued.get(local_id)
        return earlier.track_id if earlier else self._track_count + local_id

    def _whole(self, tracklet: Tracklet) -> Tracklet:
        """Return the whole track that a tracklet of this segment belongs to, under its id in the source."""
        if earlier := self._continued.get(tracklet.track_id):
            return join(earlier, tracklet)
        return replace(tracklet, track_id=self._track_id(tracklet.track_id))

    def _link_carried(self, detected: list[Tracklet]) -> Iterator[MergedEvent]:
        pairs = dict(link(self._carried, detected))
        for row, column in pairs.items():
            yield from self._absorb(self._whole(detected[column]), self._carried[row].track_id)
            self._continued[detected[column].track_id] = self._carried[row]
        self._carried = [track for row, track in enumerate(self._carried) if row not in pairs]

    def _end_expired(self, clock_s: float) -> Iterator[MergedEvent]:
        carried, self._carried = self._carried, []
        for track in carried:
            if track.has_expired(clock_s, self._settings.max_gap_s):
                yield from self._end(track)
            else:
                self._carried.append(track)

    def _carry_over(self, end: SegmentEnded) -> Checkpoint:
        self._carried += map(self._whole, end.open_tracks)
        self._continued.clear()
        self._track_count += end.tracks_started
        return Checkpoint(
            boundary=end.boundary,
            open_tracks=list(self._carried),
            announced=sorted(self._announced),
            face_ids=dict(self._face_ids),
            track_count=self._track_count,
            face_count=self._face_count,
        )

    def _announce(self, track_id: int, first: Observation) -> Iterator[TrackStarted]:
        if track_id not in self._announced:
            self._announced.add(track_id)
            yield TrackStarted(track_id, first)

    def _result(self, track: Tracklet, final: bool) -> Iterator[MergedEvent]:
        if not track.best or not (track.is_confirmed or track.track_id in self._face_ids):
            return
        yield from self._announce(track.track_id, track.first)
        if track.track_id not in self._face_ids:
            self._face_count += 1
            self._face_ids[track.track_id] = self._face_count
        if final or self._live:
            face_id = self._face_ids[track.track_id]
            seen = track.first, track.last_tracked
            yield TrackResult(
                track.best, *seen, face_id, track.track_id, final, track.absences, track.is_doubtful
            )

    def _end(self, track: Tracklet) -> Iterator[MergedEvent]:
        yield from self._result(track, final=True)
        yield from self._forget(track)

    def _absorb(self, later: Tracklet, earlier_id: int) -> Iterator[TrackEnded]:
        """Retire the id of a track that continues an earlier one. Its face id, if it has one, moves there."""
        if face_id := self._face_ids.get(later.track_id):
            self._face_ids.setdefault(earlier_id, face_id)
        yield from self._forget(later)

    def _forget(self, track: Tracklet) -> Iterator[TrackEnded]:
        self._face_ids.pop(track.track_id, None)
        if track.track_id in self._announced:
            self._announced.remove(track.track_id)
            yield TrackEnded(track)
