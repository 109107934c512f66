"""The Local Frequency Descriptor (Lei et al., 2011), and its enhanced form (Sun, Li and Zhang).

Both encode how each pixel's local spectrum compares with its neighbours', as local binary patterns do with
brightness. Blur changes that relation little.
"""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import cv2
import numpy as np

from facesr.comparison.settings import ELFD, ELFDSettings
from facesr.core.arrays import Floats, Indices, Pixels

_FREQUENCIES = ((1, 0), (0, 1), (1, 1), (1, -1))
"""The paper's four frequencies, across and down, in cycles per window."""
_NEIGHBOURS = ((0, 1), (1, 0), (1, 2), (2, 1), (0, 0), (0, 2), (2, 0), (2, 2))
"""The row and column of each neighbour in a 3x3 block. The four nearest come first."""


@dataclass(frozen=True)
class Descriptor:
    phase: bool
    """Whether the codes describe the spectrum's phase, or else its magnitude."""
    enhanced: bool
    """Whether each frequency's code also holds four bits of another frequency's."""

    @property
    def bins(self) -> int:
        return 16 if self.enhanced else 48

    def codes(self, spectrum: Floats) -> Indices:
        """Turn the result of `local_spectrum` into codes of the shape (planes, height - 2, width - 2)."""
        real, imaginary = spectrum
        values = 2 * (real > 0).astype(np.uint8) + (imaginary > 0) if self.phase else real**2 + imaginary**2
        relation = np.equal if self.phase else np.greater_equal
        _, height, width = values.shape
        codes = np.zeros((len(values), height - 2, width - 2), np.uint8)
        for bit, (y, x) in enumerate(_NEIGHBOURS):
            neighbours = values[:, y : y + height - 2, x : x + width - 2]
            codes |= relation(values[:, 1:-1, 1:-1], neighbours).view(np.uint8) << bit
        if not self.enhanced:
            return codes
        principal, correlated = np.transpose(list(permutations(range(len(codes)), 2)))
        return codes[principal] | (codes[correlated] & 15).astype(np.uint16) << 8


def local_spectrum(grey: Pixels, scale_px: int) -> Floats:
    """Return the short-term Fourier transform around each pixel, in a Gaussian window.

    The shape is (2, frequencies, height, width), with the real part before the imaginary one.
    """
    window = cv2.getGaussianKernel(scale_px, scale_px / 4).ravel()
    phases = 2j * np.pi * (np.arange(scale_px) - scale_px // 2) / scale_px
    pixels, parts = grey.astype(np.float32), []
    for across, down in _FREQUENCIES:
        x, y = window * np.exp(-phases * across), window * np.exp(-phases * down)
        # The complex kernel is separable, so its real and its imaginary part take two passes each.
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
    """Classifies by collaborative representation, for one descriptor at one scale.

    It rebuilds a probe's histograms from the whole gallery's by ridge regression. A person's distance is the
    residual that is left when only her own pictures' coefficients are kept.
    """

    def __init__(
        self,
        descriptor: Descriptor,
        gallery: Sequence[Indices],
        people: Indices,
        settings: ELFDSettings = ELFD,
    ) -> None:
        """`gallery` holds each picture's codes, and `people` holds each picture's label, counted from 0."""
        self._bins, grid = descriptor.bins, settings.grid_cells
        self._histogram_size = grid**2 * self._bins
        code_count = 4096 if descriptor.enhanced else 256
        planes, height, width = gallery[0].shape
        counts = [
            sum(np.bincount(codes[i].ravel(), minlength=code_count) for codes in gallery)
            for i in range(planes)
        ]
        self._tables = np.stack([_merge_rare_codes(np.asarray(count), self._bins) for count in counts])
        cell = np.arange(height)[:, None] * grid // height * grid + np.arange(width) * grid // width
        self._cell_offsets = (cell * self._bins).astype(np.uint16)
        self._dictionary = np.stack([self._histograms(codes) for codes in gallery])
        self._projection = np.linalg.solve(
            self._dictionary @ self._dictionary.T + settings.ridge * np.eye(len(gallery)), self._dictionary
        )
        self._membership = np.eye(people.max() + 1)[people].T

    def distances(self, codes: Indices) -> Floats:
        """Return the probe's distance to each person, in the order of their labels."""
        probe = self._histograms(codes)
        return np.linalg.norm(
            probe - (self._membership * (self._projection @ probe)) @ self._dictionary, axis=1
        )

    def _histograms(self, codes: Indices) -> Floats:
        counts = [
            np.bincount((table.take(plane) + self._cell_offsets).ravel(), minlength=self._histogram_size)
            for table, plane in zip(self._tables, codes, strict=True)
        ]
        roots = np.sqrt(np.concatenate(counts))
        return roots / np.linalg.norm(roots)


def _merge_rare_codes(counts: Indices, bins: int) -> Indices:
    """Return each code's bin, after merging the two rarest bins until only `bins` are left."""
    groups = [(int(count), [code]) for code, count in enumerate(counts)]
    heapq.heapify(groups)
    while len(groups) > bins:
        (rarest, codes), (next_rarest, more_codes) = heapq.heappop(groups), heapq.heappop(groups)
        heapq.heappush(groups, (rarest + next_rarest, more_codes + codes))
    table = np.zeros(len(counts), np.uint16)
    for number, (_, codes) in enumerate(groups):
        table[codes] = number
    return table


def confidence(distances: Floats) -> float:
    """Return how far the nearest person leads the next (Lin and Ding, 1998), from 0 for a tie to 1."""
    first, second = np.partition(distances, 1)[:2]
    return float(1 - first / second) if second else 0.0


def competition(by_scale: Sequence[Floats]) -> Floats:
    """Return the distances at the scale that has the highest confidence."""
    return max(by_scale, key=confidence)
