"""RTFVE: mends a compressed face with the help of sharp references, in real time on a CPU.

As in the paper: 4x pixel unshuffling, two extractors and a reconstructor of ten shuffle units each,
aligned reference features, and aggregation by their distance from the frame's. Unlike it, the
alignment is dense optical flow from outside the network, and it brings the references' pixels too.
"""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from facesr.models.shapes import ENHANCER_CELL_PX
from facesr.research.training.networks.layers import Shape, activated, conv, first_conv, last_conv

_CELL = 3 * ENHANCER_CELL_PX**2


class EnhancerShape(Shape):
    width: PositiveInt = 48
    """Of the extractors. The reconstructor has twice as many channels."""
    units: PositiveInt = 10
    aligned: PositiveInt | None = None
    """Only so many of a reference's channels are aligned, which saves time. By default, all."""


class _ShuffleUnits(nn.Module):
    """ShuffleNet V2's (Ma et al., 2018). The halves are kept apart, so that shuffling them is a swap."""

    def __init__(self, width: int, count: int) -> None:
        super().__init__()
        half = width // 2
        self.units = nn.ModuleList(
            nn.Sequential(
                activated(half, half, 1), nn.Conv2d(half, half, 3, 1, 1, groups=half), conv(half, half, 1)
            )
            for _ in range(count)
        )

    def forward(self, x: Tensor) -> Tensor:
        idle, busy = x.chunk(2, dim=1)
        for unit in self.units:
            idle, busy = busy, idle + unit(busy)
        return torch.cat([idle, busy], dim=1)


def _cells(pictures: Tensor) -> Tensor:
    """(n, height, width, 3) to (n, 48, height / 4, width / 4)."""
    count, height, width, _ = pictures.shape
    side = ENHANCER_CELL_PX
    rows = pictures.reshape(count, height // side, side, width // side, 3 * side)
    return rows.transpose(2, 3).flatten(3).permute(0, 3, 1, 2)


class RTFVE(nn.Module):
    """Two graphs side by side, so that a reference's features can be made once and kept."""

    def __init__(self, shape: EnhancerShape) -> None:
        super().__init__()
        width, units = shape.width, shape.units
        self.aligned = min(shape.aligned or width, width)
        self.of_frame = nn.Sequential(first_conv(shape, _CELL, width), _ShuffleUnits(width, units))
        self.of_reference = nn.Sequential(conv(_CELL, width), _ShuffleUnits(width, units))
        self.merge = conv(width + self.aligned + 2 * _CELL, 2 * width, 1)
        self.reconstruct = _ShuffleUnits(2 * width, units)
        self.trust = last_conv(2 * width, _CELL, 1)
        self.detail = last_conv(2 * width, _CELL)

    def describe(self, references: Tensor) -> Tensor:
        """(n, height, width, 3) pictures to their features, (n, channels, height / 4, width / 4)."""
        return self.of_reference(_cells((references.float() - 128) / 64))[:, : self.aligned]

    def mend(self, frame: Tensor, warped: Tensor, features: Tensor, places: Tensor) -> Tensor:
        """The correction to (n, height, width, 3) frames.

        For each frame in turn, each of its references is a row of `warped` (its pixels on the frame's
        grid), of `features`, and of `places` (where each cell of the frame lies in it, -1 to 1).
        """
        count, height, width, _ = frame.shape
        pixels = _cells(frame.float())
        own = self.of_frame((pixels - 128) / 64)

        def by_frame(x: Tensor) -> Tensor:
            return x.permute(0, 2, 3, 1).reshape(count, -1, x.shape[2], x.shape[3], x.shape[1])

        theirs = by_frame(functional.grid_sample(features, places, "bilinear", "border", False))
        news = (by_frame(_cells(warped.float())) - by_frame(pixels)) / 16
        ours = by_frame(own[:, : self.aligned])
        distance = (theirs - ours).square().mean(4, True) + 4 * news.square().mean(4, True)
        weight = torch.softmax(-2 * (distance + 1e-3).log(), dim=1)
        theirs, news = ((weight * part).sum(dim=1).permute(0, 3, 1, 2) for part in (theirs, news))

        hidden = self.reconstruct(self.merge(torch.cat([own, theirs, news, news.abs()], dim=1)))
        cells = (self.trust(hidden) * news + self.detail(hidden)).permute(0, 2, 3, 1) * 16
        side = ENHANCER_CELL_PX
        rows = cells.reshape(count, height // side, width // side, side, 3 * side).transpose(2, 3)
        return rows.reshape(count, height, width, 3)

    def forward(
        self, references: Tensor, frame: Tensor, warped: Tensor, features: Tensor, places: Tensor
    ) -> tuple[Tensor, Tensor]:
        return self.describe(references), self.mend(frame, warped, features, places)
