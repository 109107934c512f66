"""What the shipped embedder's numbers mean. A change here needs a new `METHOD_VERSION`.

`facesr evaluate likeness` measures them on people whom it was not trained on.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class LikenessSettings:
    """The cosines between two faces, at a few values of the pair's quality, and linear between those."""

    qualities: tuple[float, ...] = (0.15, 0.3, 0.45, 0.6, 0.75)
    stranger_means: tuple[float, ...] = (0.025, 0.012, 0.003, 0.003, 0.007)
    stranger_spreads: tuple[float, ...] = (0.158, 0.141, 0.117, 0.11, 0.105)
    """The mean and the standard deviation for two strangers."""


@dataclass(frozen=True)
class GroupingSettings:
    """When two faces of a case are suggested as one person. Scores are in strangers' standard deviations."""

    min_score: float = 4.7
    score_per_decade: float = 0.85
    """The score that is needed among ten faces, and how much more for each ten times as many."""
    min_face_px: float = 16
    min_quality: float = 0.4
    """A smaller or poorer face is never grouped. Backs of heads and blurs all look alike to the embedder."""
    chain_allowance: float = 1.0
    """Two groups join only if the mean score of all their pairs is within this of what a pair needs."""
    max_neighbours: int = 32
    """Only so many of a face's likest others are tried, which bounds the work on a large case."""


LIKENESS = LikenessSettings()
GROUPING = GroupingSettings()
