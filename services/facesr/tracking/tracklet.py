"""Tracklets: immutable records of a face's unbroken run through the picture."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from facesr.core.arrays import Floats
from facesr.core.bursts import Absence, Burst, Observation
from facesr.tracking.appearance import AppearancePatch
from facesr.tracking.hit_counts import HitCounts
from facesr.tracking.settings import LINK, VIEWS, LinkSettings
from facesr.tracking.views import Views

Gallery = tuple[tuple[float, AppearancePatch], ...]
"""A track's best appearance patches, each with its weight, best first."""


def best_patches(patches: Iterable[tuple[float, AppearancePatch]], settings: LinkSettings = LINK) -> Gallery:
    return tuple(sorted(patches, key=lambda pair: -pair[0])[: settings.gallery_size])


class Motion(NamedTuple):
    """A constant-velocity motion model."""

    box: Floats
    clock_s: float
    """The time at which the face was in `box`."""
    velocity: Floats
    """Pixels a second, in x and y."""
    updates: int = 0
    """The number of template matches that the velocity rests on."""

    def predict(self, clock_s: float) -> Floats:
        x, y = (self.velocity * (clock_s - self.clock_s)).tolist()
        return self.box + (x, y, x, y)


class Emission(NamedTuple):
    """A burst that went out while its track was still open."""

    clock_s: float
    quality: float


@dataclass(frozen=True)
class Tracklet:
    """An unbroken run of one face. `linking.join` makes one value of several runs of the same track."""

    track_id: int
    first: Observation
    last_detected: Observation
    last_tracked: Observation
    """The last frame in which the face was detected, or its template clearly matched."""
    motion: Motion
    isolated: bool
    """No other face was near at the last detection pass that this one was in view for."""
    has_faded: bool
    """Its template was lost by a narrow margin, so the face was probably still there."""
    hits: HitCounts
    gallery: Gallery
    appearance: AppearancePatch
    """The patch of the last detection."""
    best: Burst | None
    views: Views
    absences: tuple[Absence, ...]
    last_emitted: Emission | None = None

    @property
    def is_confirmed(self) -> bool:
        """It counts as a face, because it has given a burst or has enough hits for one."""
        return self.last_emitted is not None or self.hits.confirms() or self._is_surely_a_face

    @property
    def is_doubtful(self) -> bool:
        """The embedder sees no face in its best views. One that has gone out as a face stays one."""
        needed = VIEWS.min_face_score if self.hits.strong_hits else VIEWS.min_weak_face_score
        return bool(self.views and not self.last_emitted and self.views.description.face_score < needed)

    @property
    def _is_surely_a_face(self) -> bool:
        if not (self.views and self.hits.hits and self.hits.detections >= VIEWS.sure_detections):
            return False
        seen = self.views.description
        return seen.face_score >= VIEWS.sure_face_score and seen.quality >= VIEWS.sure_quality

    def has_expired(self, clock_s: float, max_gap_s: float) -> bool:
        """Return whether it is too late for another tracklet to continue this one."""
        return clock_s - self.last_detected.time.clock_s > max_gap_s
