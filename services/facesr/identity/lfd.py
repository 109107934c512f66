"""The Local Frequency Descriptor (Lei et al., 2011), and its enhanced form (Sun, Li and Zhang).

Both code how each pixel's local spectrum stands to its neighbours', which blur changes little.
"""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import cv2
import numpy as np

from facesr.core.arrays import Floats, Indices, Pixels

FACE_PX = 128
SCALES_PX = (11, 15, 19, 23, 27, 31)
_FREQUENCIES = ((1, 0), (0, 1), (1, 1), (1, -1))
"""In cycles a window."""
_NEIGHBOURS = ((0, 1), (1, 0), (1, 2), (2, 1), (0, 0), (0, 2), (2, 0), (2, 2))
"""The four nearest come first."""
_CELLS = 4
_RIDGE = 0.01


@dataclass(frozen=True)
class Descriptor:
    phase: bool
    """Of the spectrum's phase, not its magnitude."""
    enhanced: bool
    """Each frequency's code also holds four bits of another's."""

    @property
    def bins(self) -> int:
        return 16 if self.enhanced else 48

    def codes(self, spectrum: Floats) -> Indices:
        """(planes, height, width) labels, from `local_spectrum`."""
        real, imaginary = spectrum
        values = 2 * (real > 0).astype(np.uint8) + (imaginary > 0) if self.phase else real**2 + imaginary**2
        relation = np.equal if self.phase else np.greater_equal
        _, height, width = values.shape
        codes = np.zeros((len(values), height - 2, width - 2), np.uint8)
        for bit, (y, x) in enumerate(_NEIGHBOURS):
            codes |= (
                relation(values[:, 1:-1, 1:-1], values[:, y : y + height - 2, x : x + width - 2]).view(
                    np.uint8
                )
                << bit
            )
        if not self.enhanced:
            return codes
        principal, correlated = np.transpose(list(permutations(range(len(codes)), 2)))
        return codes[principal] | (codes[correlated] & 15).astype(np.uint16) << 8


def local_spectrum(grey: Pixels, scale_px: int) -> Floats:
    """(real and imaginary, frequencies, height, width): the Fourier transform in a Gaussian window."""
    window = cv2.getGaussianKernel(scale_px, scale_px / 4).ravel()
    turns = 2j * np.pi * (np.arange(scale_px) - scale_px // 2) / scale_px
    pixels, parts = grey.astype(np.float32), []
    for across, down in _FREQUENCIES:
        x, y = window * np.exp(-turns * across), window * np.exp(-turns * down)
        # A wave is the product of one across and one down, so each of its parts takes two passes.
        pairs: list[tuple[Floats, Floats]] = [
            (x.real, y.real),
            (-x.imag, y.imag),
            (x.real, y.imag),
            (x.imag, y.real),
        ]
        passes = [cv2.sepFilter2D(pixels, -1, a, b) if a.any() and b.any() else 0 for a, b in pairs]
        parts.append([passes[0] + passes[1], passes[2] + passes[3]])
    return np.array(parts).swapaxes(0, 1)


class Classifier:
    """One descriptor at one scale. It rebuilds a probe from the gallery, and asks whose part fits best."""

    def __init__(self, descriptor: Descriptor, gallery: Sequence[Indices], people: Indices) -> None:
        """`gallery` holds each picture's codes, and `people` numbers their owners from 0."""
        self._bins = descriptor.bins
        labels = 4096 if descriptor.enhanced else 256
        planes, height, width = gallery[0].shape
        counts = [
            sum(np.bincount(codes[i].ravel(), minlength=labels) for codes in gallery) for i in range(planes)
        ]
        self._tables = np.stack([_merged(np.asarray(count), self._bins) for count in counts])
        cell = np.arange(height)[:, None] * _CELLS // height * _CELLS + np.arange(width) * _CELLS // width
        self._cells = (cell * self._bins).astype(np.uint16)
        self._atoms = np.stack([self._histograms(codes) for codes in gallery])
        self._coder = np.linalg.solve(
            self._atoms @ self._atoms.T + _RIDGE * np.eye(len(gallery)), self._atoms
        )
        self._owned = np.eye(people.max() + 1)[people].T

    def distances(self, codes: Indices) -> Floats:
        """To each person."""
        probe = self._histograms(codes)
        return np.linalg.norm(probe - (self._owned * (self._coder @ probe)) @ self._atoms, axis=1)

    def _histograms(self, codes: Indices) -> Floats:
        counts = [
            np.bincount((table.take(plane) + self._cells).ravel(), minlength=_CELLS**2 * self._bins)
            for table, plane in zip(self._tables, codes, strict=True)
        ]
        roots = np.sqrt(np.concatenate(counts))
        return roots / np.linalg.norm(roots)


def _merged(counts: Indices, bins: int) -> Indices:
    """Each label's bin, after the two rarest bins have been joined until only `bins` are left."""
    groups = [(int(count), [label]) for label, count in enumerate(counts)]
    heapq.heapify(groups)
    while len(groups) > bins:
        (rare, labels), (next_rare, more) = heapq.heappop(groups), heapq.heappop(groups)
        heapq.heappush(groups, (rare + next_rare, more + labels))
    table = np.zeros(len(counts), np.uint16)
    for number, (_, labels) in enumerate(groups):
        table[labels] = number
    return table


def confidence(distances: Floats) -> float:
    """How far the nearest person leads the next (Lin and Ding, 1998): 0 for a tie, and at most 1."""
    first, second = np.partition(distances, 1)[:2]
    return float(1 - first / second) if second else 0.0


def competition(by_scale: Sequence[Floats]) -> Floats:
    """The distances at the scale that is most sure of its answer."""
    return max(by_scale, key=confidence)
