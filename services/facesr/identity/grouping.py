"""Groups a case's appearances into people. It is pure, and errs toward two groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log10

import numpy as np

from facesr.core.arrays import Floats, Indices
from facesr.identity.description import Description
from facesr.identity.likeness import pair_quality, standard_score
from facesr.identity.settings import GROUPING, GroupingSettings

_ROWS_AT_ONCE = 256
"""So many faces are compared with all the others at once, which keeps memory in step with the case."""


@dataclass(frozen=True)
class Appearance:
    description: Description
    source: int
    first_s: float
    last_s: float


def group(appearances: Sequence[Appearance], settings: GroupingSettings = GROUPING) -> list[list[int]]:
    """Return each person's positions, with her best face first. People are in the order of their first."""
    if not appearances:
        return []
    pairs = _Pairs(appearances, settings)
    groups = [[position] for position in range(len(appearances))]
    refused: set[frozenset[int]] = set()
    for first, second in pairs.candidates():
        theirs, ours = sorted([groups[first], groups[second]], key=len)
        # A group is known by its first member. Two that were kept apart are not tried again.
        if ours is theirs or (both := frozenset([ours[0], theirs[0]])) in refused:
            continue
        if pairs.can_join(ours, theirs):
            ours += theirs
            for position in theirs:
                groups[position] = ours
        else:
            refused.add(both)
    people = sorted({it[0]: it for it in groups}.values(), key=min)
    return [sorted(it, key=lambda at: (-appearances[at].description.quality, at)) for it in people]


class _Pairs:
    def __init__(self, appearances: Sequence[Appearance], settings: GroupingSettings) -> None:
        self._settings = settings
        self._embeddings = np.array([it.description.embedding for it in appearances])
        self._quality = np.array([it.description.quality for it in appearances])
        self._source, self._first_s, self._last_s = np.array(
            [(it.source, it.first_s, it.last_s) for it in appearances]
        ).T
        # Each face meets every other, so chance likenesses multiply with the size of the case.
        decades = log10(max(len(appearances) / 10, 1))
        self._needed = settings.min_score + settings.score_per_decade * decades

    def candidates(self) -> list[tuple[int, int]]:
        """Return the pairs that are alike enough by themselves, likest first."""
        everyone, found = np.arange(len(self._quality)), list[tuple[float, int, int]]()
        for start in range(0, len(everyone), _ROWS_AT_ONCE):
            rows = everyone[start : start + _ROWS_AT_ONCE]
            for row, margins in zip(rows.tolist(), self._margins(rows, everyone[: rows[-1]]), strict=True):
                columns = np.flatnonzero(margins[:row] >= 0)
                best = columns[np.argsort(-margins[columns])[: self._settings.max_neighbours]]
                found += [(-float(margins[column]), row, column) for column in best.tolist()]
        return [(row, column) for _, row, column in sorted(found)]

    def can_join(self, ours: list[int], theirs: list[int]) -> bool:
        """One likeness must not chain strangers together, so the two groups must be alike as wholes."""
        return bool(self._margins(np.array(ours), np.array(theirs)).mean() >= -self._settings.chain_allowance)

    def _margins(self, rows: Indices, columns: Indices) -> Floats:
        """Return each pair's score less the score that it needs. It is -inf where they cannot be grouped."""
        scores = standard_score(
            self._embeddings[rows] @ self._embeddings[columns].T,
            pair_quality(self._quality[rows, None], self._quality[columns]),
        )
        starts_s = np.maximum(self._first_s[rows, None], self._first_s[columns])
        together = starts_s <= np.minimum(self._last_s[rows, None], self._last_s[columns])
        together &= self._source[rows, None] == self._source[columns]
        too_poor = np.minimum(self._quality[rows, None], self._quality[columns]) < self._settings.min_quality
        return np.where(together | too_poor, -np.inf, scores - self._needed)
