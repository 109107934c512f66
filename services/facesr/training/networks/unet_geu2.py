"""U-Net+GEU2 (Rajnoha et al., 2020): a burst of faces to one face at twice the size.

As in the paper: a 7x7 convolution on each frame, five GEU blocks, sub-pixel upscaling, then a
U-Net with plain upsampling. Unlike it, frames come aligned, and are pooled with learned weights
per pixel rather than stacked, so their order and number (1 to 7) do not matter.
"""

import torch
from pydantic import BaseModel, ConfigDict, Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional


class RestorerShape(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    frame_width: PositiveInt = 32
    width: PositiveInt = 48
    """Channels in the GEU blocks."""
    unet_widths: tuple[PositiveInt, ...] = Field(default=(16, 32, 64, 96), min_length=2, max_length=5)
    """Channels at each U-Net level, from the output's size down."""


def _conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2)


def _activated(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    conv = _conv(inputs, outputs, kernel, stride)
    nn.init.kaiming_normal_(conv.weight, a=0.5)
    return nn.Sequential(conv, nn.LeakyReLU(0.1, inplace=True))


class _GEU(nn.Module):
    """The paper's union, g * y + (1 - g) * x. GEU2's gate is a ReLU, here capped at 1."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = _activated(width, width)
        self.gate = _conv(width, width, 1)
        self.third = _conv(width, width)

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.first(x)
        gate = functional.hardtanh(self.gate(hidden) + 0.25, 0, 1)
        return torch.add(x, gate * (self.third(hidden) - x))


class _UNet(nn.Module):
    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__()
        outer, inner = widths[:2]
        self.down = nn.Sequential(_activated(outer, inner, stride=2), _activated(inner, inner))
        self.inner = _UNet(widths[1:]) if len(widths) > 2 else nn.Identity()
        self.narrow = _conv(inner, outer, 1)
        self.blend = _activated(outer, outer)

    def forward(self, x: Tensor) -> Tensor:
        coarse = self.narrow(self.inner(self.down(x)))
        return torch.add(x, self.blend(x + functional.interpolate(coarse, scale_factor=2.0)))


class UNetGEU2(nn.Module):
    """Aligned frames to the correction that the anchor needs, both on the 0..255 scale.

    `frames` is (n, frames, height, width, 3) at the output's size, with the anchor first and sides
    divisible by 16. `usable` is (n, frames): 1, or 0 for a frame to leave out.
    """

    def __init__(self, shape: RestorerShape) -> None:
        super().__init__()
        each, outer = shape.frame_width, shape.unet_widths[0]
        self.first = _activated(12, each, 7)
        self.judge = nn.Sequential(_activated(each, each), _conv(each, each, 1))
        self.anchor = _conv(12, shape.width)
        self.merge = _conv(2 * each, shape.width)
        self.blocks = nn.Sequential(*(_GEU(shape.width) for _ in range(5)))
        self.upscale = nn.Sequential(_conv(shape.width, 4 * outer), nn.PixelShuffle(2))
        self.unet = _UNet(shape.unet_widths)
        self.last = _conv(outer, 3)
        nn.init.normal_(self.last.weight, std=1e-3)

    def forward(self, frames: Tensor, usable: Tensor) -> Tensor:
        count, length, height, width, _ = frames.shape
        cells = frames.float().reshape(count, length, height // 2, 2, width // 2, 6)
        cells = cells.transpose(3, 4).flatten(4)
        anchor = cells[:, :1]

        def planes(x: Tensor) -> Tensor:
            return x.flatten(0, 1).permute(0, 3, 1, 2)

        def by_frame(x: Tensor) -> Tensor:
            return x.permute(0, 2, 3, 1).reshape(count, length - 1, height // 2, width // 2, -1)

        # Each frame enters as its difference from the anchor: small numbers keep their
        # precision in 16 bits, and a misfit is plain to see.
        news = self.first(planes((cells[:, 1:] - anchor) / 16))
        trust = by_frame(torch.sigmoid(self.judge(news))) * usable[:, 1:, None, None, None].to(news.dtype)
        total = trust.sum(dim=1)
        pooled = (trust * by_frame(news)).sum(dim=1) / (total + 0.5)
        evidence = torch.cat([pooled, total / 4], dim=3).permute(0, 3, 1, 2)

        x = self.anchor(planes((anchor - 128) / 32)) + self.merge(evidence)
        x = self.unet(self.upscale(x + self.blocks(x)))
        return torch.mul(self.last(x).permute(0, 2, 3, 1), 16)
