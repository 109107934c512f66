"""Pairs the rows of a matrix of evidence with its columns, all together."""

import numpy as np

from facesr.core.arrays import Floats


def assign(evidence: Floats, min_margin: float) -> list[tuple[int, int]]:
    """Return the pairs of the assignment with the most evidence, in which no pair has 0 or less.

    A pair that has a rival is left out unless it adds `min_margin` to the best assignment without it.
    """
    gains = np.maximum(evidence, 0)
    possible = gains > 0
    is_lone = possible & (possible.sum(axis=0) == 1) & (possible.sum(axis=1, keepdims=True) == 1)
    pairs = [(row, column) for row, column in np.argwhere(is_lone).tolist()]
    contested = possible & ~is_lone
    if contested.any():
        rows, columns = np.flatnonzero(contested.any(axis=1)), np.flatnonzero(contested.any(axis=0))
        clear = _clear_pairs(gains[np.ix_(rows, columns)], min_margin)
        pairs += [(int(rows[row]), int(columns[column])) for row, column in clear]
    return sorted(pairs)


def _clear_pairs(gains: Floats, min_margin: float) -> list[tuple[int, int]]:
    # SciPy is slow to load, and only a crowd needs it.
    from scipy.optimize import linear_sum_assignment

    best, pairs = linear_sum_assignment(gains, maximize=True), []
    for pair in zip(*best, strict=True):
        without = gains.copy()
        without[pair] = 0
        if gains[best].sum() - without[linear_sum_assignment(without, maximize=True)].sum() >= min_margin:
            pairs.append(pair)
    return pairs
