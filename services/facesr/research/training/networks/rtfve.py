"""RTFVE: enhances a compressed face with the help of sharp references, in real time on a CPU.

As in the paper: 4x pixel unshuffling, two extractors and a reconstructor of ten shuffle units each,
aligned reference features, and aggregation by their distance from the frame's. Unlike it, the
alignment is dense optical flow from outside the network, and it brings the references' pixels too.
"""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from facesr.models.shapes import ENHANCER_CELL_PX
from facesr.research.training.networks.layers import Shape, conv, conv_relu, first_conv, last_conv

_CELL = 3 * ENHANCER_CELL_PX**2


class EnhancerShape(Shape):
    width: PositiveInt = 48
    """The extractors have this many channels, and the reconstructor has twice as many."""
    units: PositiveInt = 10
    aligned: PositiveInt | None = None
    """Only so many of a reference's channels are aligned, which saves time. By default, all are."""


class _ShuffleUnits(nn.Module):
    """ShuffleNet V2's units (Ma et al., 2018). The halves are kept apart, so a shuffle is a swap."""

    def __init__(self, width: int, count: int) -> None:
        super().__init__()
        half = width // 2
        self.units = nn.ModuleList(
            nn.Sequential(
                conv_relu(half, half, 1), nn.Conv2d(half, half, 3, 1, 1, groups=half), conv(half, half, 1)
            )
            for _ in range(count)
        )

    def forward(self, x: Tensor) -> Tensor:
        passed, convolved = x.chunk(2, dim=1)
        for unit in self.units:
            passed, convolved = convolved, passed + unit(convolved)
        return torch.cat([passed, convolved], dim=1)


def _unshuffled(pictures: Tensor) -> Tensor:
    """Unshuffle the pixels of (n, height, width, 3) pictures to (n, 48, height / 4, width / 4)."""
    count, height, width, _ = pictures.shape
    side = ENHANCER_CELL_PX
    rows = pictures.reshape(count, height // side, side, width // side, 3 * side)
    return rows.transpose(2, 3).flatten(3).permute(0, 3, 1, 2)


class RTFVE(nn.Module):
    """It holds two graphs side by side, so that a reference's features can be made once and kept."""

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

    def reference_features(self, references: Tensor) -> Tensor:
        """Map (n, height, width, 3) pictures to features of (n, channels, height / 4, width / 4)."""
        return self.of_reference(_unshuffled((references.float() - 128) / 64))[:, : self.aligned]

    def enhance(self, frame: Tensor, warped: Tensor, features: Tensor, places: Tensor) -> Tensor:
        """Return the correction to (n, height, width, 3) frames.

        For each frame in turn, each of its references is a row of `warped` (its pixels on the frame's
        grid), of `features`, and of `places` (where each cell of the frame lies in it, -1 to 1).
        """
        count, height, width, _ = frame.shape
        pixels = _unshuffled(frame.float())
        own = self.of_frame((pixels - 128) / 64)

        def by_frame(x: Tensor) -> Tensor:
            return x.permute(0, 2, 3, 1).reshape(count, -1, x.shape[2], x.shape[3], x.shape[1])

        theirs = by_frame(functional.grid_sample(features, places, "bilinear", "border", False))
        differences = (by_frame(_unshuffled(warped.float())) - by_frame(pixels)) / 16
        ours = by_frame(own[:, : self.aligned])
        distance = (theirs - ours).square().mean(4, True) + 4 * differences.square().mean(4, True)
        weight = torch.softmax(-2 * (distance + 1e-3).log(), dim=1)
        theirs, differences = (
            (weight * part).sum(dim=1).permute(0, 3, 1, 2) for part in (theirs, differences)
        )

        hidden = self.reconstruct(self.merge(torch.cat([own, theirs, differences, differences.abs()], dim=1)))
        cells = (self.trust(hidden) * differences + self.detail(hidden)).permute(0, 2, 3, 1) * 16
        side = ENHANCER_CELL_PX
        rows = cells.reshape(count, height // side, width // side, side, 3 * side).transpose(2, 3)
        return rows.reshape(count, height, width, 3)

    def forward(
        self, references: Tensor, frame: Tensor, warped: Tensor, features: Tensor, places: Tensor
    ) -> tuple[Tensor, Tensor]:
        return self.reference_features(references), self.enhance(frame, warped, features, places)
