"""Aligns one face with another by their landmarks."""

import numpy as np

from facesr.core.arrays import Floats


def similarity(points: Floats, targets: Floats) -> Floats:
    """Return the (2, 3) matrix that turns, scales and shifts (n, 2) points nearest to their targets."""
    # With points as complex numbers, the least-squares turn and scale is one complex factor.
    source, target = points @ [1, 1j], targets @ [1, 1j]
    centred = source - source.mean()
    factor = np.vdot(centred, target) / np.vdot(centred, centred)
    shift = target.mean() - factor * source.mean()
    return np.array([[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]])
