"""EfficientSRFace (Wang et al., 2023) at a width that suits a CPU.

The trunk uses dense 3x3 convolutions where EfficientNet has depthwise ones: on a CPU they do
several times the arithmetic in the same time. Nothing pools over the whole picture, so a region
gives the same faces as the frame that it was cut from.
"""

import math

import torch
from pydantic import BaseModel, ConfigDict
from torch import Tensor, nn
from torch.nn import functional

from facesr.models.anchors import CHANNELS


class DetectorShape(BaseModel):
    """Sizes by level, at strides 4, 8, 16 and 32."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    widths: tuple[int, int, int, int] = (32, 48, 80, 112)
    depths: tuple[int, int, int, int] = (1, 2, 2, 2)
    neck_widths: tuple[int, int, int, int] = (16, 32, 64, 64)


def _conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, spread: int = 1) -> nn.Module:
    padding = (spread * (kernel - 1) - stride + 2) // 2 if kernel > 1 else 0
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, spread, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class _Residual(nn.Module):
    def __init__(self, width: int, spread: int = 1) -> None:
        super().__init__()
        self.body = _conv(width, width, spread=spread)

    def forward(self, x: Tensor) -> Tensor:
        return torch.add(x, self.body(x))


class _Attention(nn.Module):
    """Weighs each channel at each place."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gate = nn.Conv2d(width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x * torch.sigmoid(self.gate(x))


class EfficientSRFace(nn.Module):
    """(n, height, width, 3) RGB in 0..255, sides divisible by 32, to (n, anchors, 15)."""

    def __init__(self, shape: DetectorShape) -> None:
        super().__init__()
        widths, necks = shape.widths, shape.neck_widths
        entries = [_conv(3, widths[0], 6, 4)]
        entries += [_conv(widths[i - 1], widths[i], stride=2) for i in range(1, 4)]
        self.trunk = nn.ModuleList(
            nn.Sequential(entry, *(_Residual(width) for _ in range(depth)))
            for entry, width, depth in zip(entries, widths, shape.depths, strict=True)
        )
        self.lateral = nn.ModuleList(_conv(w, n, 1) for w, n in zip(widths, necks, strict=True))
        self.receptive_field = _Residual(necks[3], spread=2)
        self.down = nn.ModuleList(_conv(necks[i + 1], necks[i], 1) for i in range(3))
        self.blend = nn.ModuleList(_conv(neck, neck) for neck in necks)
        self.up = nn.ModuleList(_conv(necks[i], necks[i + 1], stride=2) for i in range(3))
        self.attention = nn.ModuleList([nn.Identity(), *(_Attention(n) for n in necks[1:])])
        self.towers = nn.ModuleList(_conv(neck, neck) for neck in necks)
        heads = [nn.Conv2d(neck, CHANNELS, 1) for neck in necks]
        for head in heads:
            nn.init.normal_(head.weight, std=0.01)
            # Start from "1 anchor in 200 is a face", or the focal loss diverges.
            head.bias = nn.Parameter(torch.eye(CHANNELS)[0] * -math.log(200))
        self.heads = nn.ModuleList(heads)

    def features(self, images: Tensor) -> list[Tensor]:
        """Features at each stride after top-down, then bottom-up, fusion."""
        x = images.permute(0, 3, 1, 2).float()
        x = (x - 128) / 64
        levels = []
        for stage, lateral in zip(self.trunk, self.lateral, strict=True):
            x = stage(x)
            levels.append(lateral(x))
        levels[3] = self.blend[3](self.receptive_field(levels[3]))
        for i in (2, 1, 0):
            coarse = functional.interpolate(self.down[i](levels[i + 1]), scale_factor=2.0)
            levels[i] = self.blend[i](levels[i] + coarse)
        for i in range(3):
            levels[i + 1] = levels[i + 1] + self.up[i](levels[i])
        return levels

    def predict(self, levels: list[Tensor]) -> Tensor:
        outputs = [
            head(tower(attend(level))).permute(0, 2, 3, 1).flatten(1, 2)
            for level, attend, tower, head in zip(
                levels, self.attention, self.towers, self.heads, strict=True
            )
        ]
        return torch.cat(outputs, dim=1)

    def forward(self, images: Tensor) -> Tensor:
        return self.predict(self.features(images))
