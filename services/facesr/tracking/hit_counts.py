"""Decides whether a track has been detected well enough to count as a face."""

from dataclasses import dataclass

from facesr.tracking.settings import TRACKER, TrackerSettings


@dataclass(frozen=True)
class HitCounts:
    detections: int = 0
    hits: int = 0
    """The detections that reached the minimum score."""
    strong_hits: int = 0
    """The detections that were well above it."""

    @classmethod
    def of(cls, score: float, min_score: float, settings: TrackerSettings = TRACKER) -> HitCounts:
        strong_score = min_score + settings.strong_hit_margin * (1 - min_score)
        return cls(1, int(score >= min_score), int(score >= strong_score))

    def __add__(self, other: HitCounts) -> HitCounts:
        return HitCounts(
            self.detections + other.detections, self.hits + other.hits, self.strong_hits + other.strong_hits
        )

    def as_only_view(self) -> HitCounts:
        """Return the counts for a photograph, in which one hit must do because there can be no second."""
        return HitCounts(self.detections, self.hits, self.hits)

    def confirms(self, settings: TrackerSettings = TRACKER) -> bool:
        needed = max(settings.min_hits, settings.min_hit_share * self.detections)
        return self.strong_hits > 0 or self.hits >= needed
