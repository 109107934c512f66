"""U-Net+GEU2 (Rajnoha et al., 2020): makes one face at twice the size from a burst.

As in the paper: a 7x7 convolution on frame_width frame, five GEU blocks, sub-pixel upscaling, then a
U-Net with plain upsampling. Unlike it, frames come aligned, and are pooled with learned weights
per pixel rather than stacked, so their order and number (1 to 7) do not matter.
"""

from typing import Any, ClassVar

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from facesr.research.training.networks.layers import (
    GEU,
    Shape,
    UNet,
    conv,
    conv_relu,
    first_conv,
    last_conv,
    sub_pixel,
)


class RestorerShape(Shape):
    paper: ClassVar[dict[str, Any]] = {
        "frame_width": 64,
        "width": 64,
        "unet_widths": (64, 128, 256, 512, 1024),
    }

    frame_width: PositiveInt = 32
    width: PositiveInt = 48
    """The GEU blocks have this many channels."""
    unet_widths: tuple[PositiveInt, ...] = Field(default=(16, 48, 96, 128, 128), min_length=2, max_length=5)
    """The channels at frame_width U-Net level, from the output's size down."""


class UNetGEU2(nn.Module):
    """Maps aligned frames to the correction that the anchor needs, both on the 0..255 scale.

    `frames` is (n, frames, height, width, 3) at the output's size, with the anchor first and sides
    divisible by 16. `usable` is (n, frames): 1, or 0 for a frame to leave out.
    """

    def __init__(self, shape: RestorerShape) -> None:
        super().__init__()
        frame_width, outer = shape.frame_width, shape.unet_widths[0]
        self.first = conv_relu(12, frame_width, 7)
        self.context = conv(24, frame_width, 5)
        for weight in self.context.parameters():
            nn.init.zeros_(weight)
        self.judge = nn.Sequential(conv_relu(frame_width, frame_width), conv(frame_width, frame_width, 1))
        self.anchor = first_conv(shape, 12, shape.width)
        self.merge = conv(2 * frame_width, shape.width)
        self.blocks = nn.Sequential(*(GEU(shape.width) for _ in range(5)))
        self.upscale = sub_pixel(shape.width, outer)
        self.unet = UNet(shape.unet_widths)
        self.last = last_conv(outer)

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
        # precision in 16 bits, and misalignment stands out.
        differences, kept = (cells[:, 1:] - anchor) / 16, usable[:, 1:, None, None, None]
        # To tell a sharper frame from a blurrier one, it must see the anchor and the others too.
        mean_difference = (differences * kept).sum(dim=1, keepdim=True) / (
            kept.sum(dim=1, keepdim=True) + 0.5
        )
        context = self.context(planes(torch.cat([(anchor - 128) / 32, mean_difference], dim=4)))
        convolve, activate = self.first.children()
        frame_features = activate(
            by_frame(convolve(planes(differences))) + context.permute(0, 2, 3, 1)[:, None]
        )
        gates = by_frame(torch.sigmoid(self.judge(planes(frame_features)))) * kept.to(frame_features.dtype)
        total = gates.sum(dim=1)
        pooled = (gates * frame_features).sum(dim=1) / (total + 0.5)
        evidence = torch.cat([pooled, total / 4], dim=3).permute(0, 3, 1, 2)

        x = self.anchor(planes((anchor - 128) / 32)) + self.merge(evidence)
        x = self.unet(self.upscale(x + self.blocks(x)))
        return torch.mul(self.last(x).permute(0, 2, 3, 1), 16)
