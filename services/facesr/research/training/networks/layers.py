"""The parts that the networks share."""

from typing import Any, ClassVar

import torch
from pydantic import BaseModel, ConfigDict, model_validator
from torch import Tensor, nn
from torch.nn import functional


class Shape(BaseModel):
    """A network's size. The word "paper" stands for the size in its paper."""

    model_config = ConfigDict(extra="forbid", frozen=True)
    paper: ClassVar[dict[str, Any]] = {}

    coord_conv: bool = False
    """The first convolution also sees each pixel's place in the crop (Liu et al., 2018)."""

    @model_validator(mode="before")
    @classmethod
    def _preset(cls, value: Any) -> Any:
        return cls.paper if value == "paper" else value


class CoordConv(nn.Conv2d):
    """It equals two more input channels of coordinates. Their weights are kept apart and start at zero."""

    def __init__(self, inputs: int, outputs: int, kernel: int) -> None:
        super().__init__(inputs, outputs, kernel, padding=kernel // 2)
        self.places = nn.Conv2d(2, outputs, kernel, padding=kernel // 2, bias=False)
        nn.init.zeros_(self.places.weight)

    def forward(self, input: Tensor) -> Tensor:
        ones = torch.ones_like(input[:1, :1], dtype=torch.float32)
        ramps = [(2 * ones.cumsum(axis) - 1) / ones.sum(axis, keepdim=True) - 1 for axis in (2, 3)]
        return torch.add(super().forward(input), self.places(torch.cat(ramps, dim=1)))


def conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2)


def first_conv(shape: Shape, inputs: int, outputs: int, kernel: int = 3) -> nn.Conv2d:
    return (CoordConv if shape.coord_conv else conv)(inputs, outputs, kernel)


def last_conv(inputs: int, outputs: int = 3, kernel: int = 3) -> nn.Conv2d:
    """Return a layer that starts near zero, so that a new network changes nothing."""
    layer = conv(inputs, outputs, kernel)
    nn.init.normal_(layer.weight, std=1e-3)
    layer.bias = nn.Parameter(torch.zeros(outputs))
    return layer


def conv_relu(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, gain: float = 1) -> nn.Module:
    layer = conv(inputs, outputs, kernel, stride)
    nn.init.kaiming_normal_(layer.weight, a=0.5).data.mul_(gain)
    return nn.Sequential(layer, nn.LeakyReLU(0.1, inplace=True))


def conv_bn_relu(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, dilation: int = 1) -> nn.Module:
    padding = (dilation * (kernel - 1) - stride + 2) // 2 if kernel > 1 else 0
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def sub_pixel(inputs: int, outputs: int, kernel: int = 3) -> nn.Module:
    """Return a sub-pixel convolution, which doubles the size (Shi et al., 2016)."""
    return nn.Sequential(conv(inputs, 4 * outputs, kernel), nn.PixelShuffle(2))


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return torch.add(x, super().forward(x))  # type: ignore[no-untyped-call]


class GEU(nn.Module):
    """Computes g * y + (1 - g) * x. GEU's gate g is a sigmoid, and GEU2's is a ReLU, here capped at 1."""

    def __init__(self, width: int, sigmoid: bool = False) -> None:
        super().__init__()
        self.first = conv_relu(width, width)
        self.gate = conv(width, width, 1)
        self.third = conv(width, width)
        self._sigmoid = sigmoid

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.first(x)
        gate = self.gate(hidden)
        gate = gate.sigmoid() if self._sigmoid else functional.hardtanh(gate + 0.25, 0, 1)
        return torch.add(x, gate * (self.third(hidden) - x))


class UNet(nn.Module):
    """It upsamples by nearest neighbour, or with `learned` by sub-pixel convolutions."""

    def __init__(self, widths: tuple[int, ...], learned: bool = False) -> None:
        super().__init__()
        outer, inner = widths[:2]
        self.down = nn.Sequential(conv_relu(outer, inner, stride=2), conv_relu(inner, inner))
        self.inner = UNet(widths[1:], learned) if len(widths) > 2 else nn.Identity()
        self.narrow = conv(inner, outer * (4 if learned else 1), 1)
        self.up = nn.PixelShuffle(2) if learned else nn.Upsample(scale_factor=2.0)
        self.blend = conv_relu(outer, outer, gain=0.2)

    def forward(self, x: Tensor) -> Tensor:
        return torch.add(x, self.blend(x + self.up(self.narrow(self.inner(self.down(x))))))
