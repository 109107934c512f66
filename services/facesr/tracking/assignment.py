"""Pairs the rows of a matrix of evidence with its columns, all together."""

import numpy as np

from facesr.core.arrays import Floats


def assign(evidence: Floats, min_margin: float) -> list[tuple[int, int]]:
    """Return the pairs of the assignment with the most evidence, in which no pair has 0 or less.

    A pair that has a rival is left out unless it adds `min_margin` to the best assignment without it.
    """
    gains, pairs = np.maximum(evidence, 0), []
    # Most pairs outweigh both of their best rivals together, and so need no solver.
    while gains.any():
        row, column = divmod(int(gains.argmax()), gains.shape[1])
        rivals = np.delete(gains[row], column).max(initial=0) + np.delete(gains[:, column], row).max(
            initial=0
        )
        if rivals and gains[row, column] - rivals < min_margin:
            break
        pairs.append((row, column))
        gains[row] = gains[:, column] = 0
    rows, columns = np.flatnonzero(gains.any(axis=1)), np.flatnonzero(gains.any(axis=0))
    if min(len(rows), len(columns)) > 1:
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
