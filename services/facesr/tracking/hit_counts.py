"""Whether a track has been seen well enough to count as a face."""

from dataclasses import dataclass

_SURE_MARGIN = 0.4
"""A score this share of the way from the minimum to 1 confirms a track by itself."""
_GOOD_SHARE = 0.4


@dataclass(frozen=True)
class HitCounts:
    """Counts of the detector's sightings of a track."""

    sightings: int = 0
    good: int = 0
    """Those that reached the minimum score."""
    sure: int = 0
    """Those well above it."""

    @classmethod
    def of(cls, score: float, min_score: float) -> HitCounts:
        return cls(1, score >= min_score, score >= min_score + _SURE_MARGIN * (1 - min_score))

    def __add__(self, other: HitCounts) -> HitCounts:
        return HitCounts(self.sightings + other.sightings, self.good + other.good, self.sure + other.sure)

    @property
    def confirms(self) -> bool:
        """Watched long enough, a face-like object passes now and then, so the share counts too."""
        return self.sure > 0 or self.good >= max(2, _GOOD_SHARE * self.sightings)
