"""The networks that the MLFDB paper (Rajnoha et al., 2020) and the FaceLoss thesis compare.

They take frames as they come, with no alignment. Each learns a correction to the anchor's bicubic
enlargement, which a short training needs; most of the originals learn the picture itself.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from facesr.core.bursts import MAX_FRAMES
from facesr.research.training.networks.layers import (
    GEU,
    Residual,
    Shape,
    UNet,
    conv,
    conv_relu,
    first_conv,
    last_conv,
    sub_pixel,
)

Name = Literal[
    "srcnn", "espcn", "fsrcnn", "edsr", "srgan", "esrgan", "unet-resblock", "unet-geu", "unet-geu3"
]


class UpscalerShape(Shape):
    width: PositiveInt
    blocks: PositiveInt


def _bicubic() -> nn.Module:
    return nn.Upsample(scale_factor=2.0, mode="bicubic")


def _srcnn(shape: UpscalerShape, width: int) -> list[nn.Module]:
    """Return the 9-1-5 network of Dong et al., 2015."""
    mapping = [conv(width, width // 2, 1), nn.ReLU()]
    return [_bicubic(), first_conv(shape, 3, width, 9), nn.ReLU(), *mapping, last_conv(width // 2, 3, 5)]


def _espcn(shape: UpscalerShape, width: int) -> list[nn.Module]:
    """Return the network of Shi et al., 2016."""
    hidden = [first_conv(shape, 3, width, 5), nn.Tanh(), conv(width, width // 2), nn.Tanh()]
    return [*hidden, last_conv(width // 2, 12), nn.PixelShuffle(2)]


def _fsrcnn(shape: UpscalerShape, width: int) -> list[nn.Module]:
    """Return the network of Dong et al., 2016, with its deconvolution as an equal sub-pixel convolution."""
    narrow = 12
    mapping = [conv(narrow, narrow) for _ in range(shape.blocks)]
    hidden = [first_conv(shape, 3, width, 5), conv(width, narrow, 1), *mapping, conv(narrow, width, 1)]
    for layer in hidden:
        nn.init.kaiming_normal_(layer.weight, a=0.25)
    with_slopes = (part for layer in hidden for part in (layer, nn.PReLU(layer.out_channels)))
    return [*with_slopes, last_conv(width, 12, 5), nn.PixelShuffle(2)]


def _residual(width: int) -> nn.Module:
    return Residual(conv(width, width), nn.ReLU(), conv(width, width))


def _edsr(shape: UpscalerShape, width: int) -> list[nn.Module]:
    """Return the network of Lim et al., 2017."""
    body = Residual(*(_residual(width) for _ in range(shape.blocks)), conv(width, width))
    return [first_conv(shape, 3, width), body, sub_pixel(width, width), last_conv(width)]


def _srgan(shape: UpscalerShape, width: int) -> list[nn.Module]:
    """Return the generator of Ledig et al., 2017."""

    def conv_bn() -> list[nn.Module]:
        return [conv(width, width), nn.BatchNorm2d(width)]

    body = Residual(*(Residual(*conv_bn(), nn.PReLU(), *conv_bn()) for _ in range(shape.blocks)), *conv_bn())
    return [
        first_conv(shape, 3, width, 9),
        nn.PReLU(),
        body,
        sub_pixel(width, width),
        nn.PReLU(),
        last_conv(width),
    ]


class _Dense(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        growth = width // 2
        self.layers = nn.ModuleList(conv_relu(width + i * growth, growth) for i in range(4))
        self.merge = conv(width + 4 * growth, width)

    def forward(self, x: Tensor) -> Tensor:
        features = x
        for layer in self.layers:
            features = torch.cat([features, layer(features)], dim=1)
        return torch.add(x, self.merge(features), alpha=0.2)


class _RRDB(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return torch.add(x, super().forward(x), alpha=0.2)  # type: ignore[no-untyped-call]


def _esrgan(shape: UpscalerShape, width: int) -> list[nn.Module]:
    """Return the generator of Wang et al., 2018."""
    blocks = (_RRDB(*(_Dense(width) for _ in range(3))) for _ in range(shape.blocks))
    enlarging = [nn.Upsample(scale_factor=2.0), conv_relu(width, width)]
    return [first_conv(shape, 3, width), Residual(*blocks, conv(width, width)), *enlarging, last_conv(width)]


def _unet(width: int, levels: int, learned: bool) -> list[nn.Module]:
    outer = width // 2
    return [UNet(tuple(outer * min(2**level, 4) for level in range(levels)), learned), last_conv(outer)]


def _unet_resblock(shape: UpscalerShape, width: int) -> list[nn.Module]:
    outer = width // 2
    first = [_bicubic(), first_conv(shape, 3 * MAX_FRAMES, outer), nn.LeakyReLU(0.1)]
    features = [conv_relu(outer, outer) for _ in range(2)]
    return [
        *first,
        *features,
        Residual(*(_residual(outer) for _ in range(shape.blocks))),
        *_unet(width, 4, True),
    ]


def _unet_geu(shape: UpscalerShape, width: int) -> list[nn.Module]:
    blocks = Residual(*(GEU(width, sigmoid=True) for _ in range(shape.blocks)))
    return [
        first_conv(shape, 3 * MAX_FRAMES, width),
        blocks,
        sub_pixel(width, width // 2),
        *_unet(width, 4, True),
    ]


def _unet_geu3(shape: UpscalerShape, width: int) -> list[nn.Module]:
    blocks = Residual(*(GEU(width // 2) for _ in range(shape.blocks)))
    first = first_conv(shape, 3 * MAX_FRAMES, width, 7)
    return [first, sub_pixel(width, width // 2), blocks, *_unet(width, 5, False)]


@dataclass(frozen=True)
class Design:
    layers: Callable[[UpscalerShape, int], list[nn.Module]]
    frames: int
    shipped: tuple[int, int]
    paper: tuple[int, int]
    """Each size is a width and a number of blocks."""


DESIGNS: dict[Name, Design] = {
    "srcnn": Design(_srcnn, 1, (64, 1), (64, 1)),
    "espcn": Design(_espcn, 1, (64, 1), (64, 1)),
    "fsrcnn": Design(_fsrcnn, 1, (56, 4), (56, 4)),
    "edsr": Design(_edsr, 1, (32, 8), (256, 32)),
    "srgan": Design(_srgan, 1, (32, 5), (64, 16)),
    "esrgan": Design(_esrgan, 1, (32, 1), (64, 23)),
    "unet-resblock": Design(_unet_resblock, MAX_FRAMES, (32, 5), (64, 5)),
    "unet-geu": Design(_unet_geu, MAX_FRAMES, (32, 5), (64, 5)),
    "unet-geu3": Design(_unet_geu3, MAX_FRAMES, (32, 5), (128, 5)),
}


class Upscaler(nn.Module):
    """Maps (n, 7, height, width, 3) frames, anchor first and sides divisible by 8, to a 2x correction."""

    def __init__(self, name: Name, shape: UpscalerShape) -> None:
        super().__init__()
        self._frames = DESIGNS[name].frames
        self.layers = nn.Sequential(*DESIGNS[name].layers(shape, shape.width))

    def forward(self, burst: Tensor) -> Tensor:
        frames = burst.float()
        x = (frames[:, 0] - 128) / 32
        if self._frames > 1:
            differences = (frames[:, 1:] - frames[:, :1]) / 32
            x = torch.cat([x, differences.permute(0, 2, 3, 1, 4).flatten(3)], dim=3)
        return torch.mul(self.layers(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1), 16)
