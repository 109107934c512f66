"""EfficientSRFace (Wang et al., 2023), with or without its EfficientNet-B4.

The trunk that both sizes share has dense 3x3 convolutions: on a CPU they do several times the
arithmetic of depthwise ones in the same time. It pools nothing over the whole picture, so a region
gives the same faces as the frame that it was cut from. B4's features join it at each stride.
"""

import math

import torch
from pydantic import BaseModel, ConfigDict
from torch import Tensor, nn
from torch.nn import functional

from facesr.models.anchors import CHANNELS, LEVELS
from facesr.research.training.networks import efficientnet
from facesr.research.training.networks.layers import conv_bn_relu


class DetectorShape(BaseModel):
    """Each tuple has a size for each level, at strides 4, 8, 16 and 32."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    widths: tuple[int, int, int, int] = (32, 48, 80, 112)
    depths: tuple[int, int, int, int] = (1, 2, 2, 2)
    neck_widths: tuple[int, int, int, int] = (16, 32, 64, 64)
    b4: bool = False
    """It adds the backbone, and the anchors of 256 and 512 px, which need its receptive field."""

    @property
    def levels(self) -> int:
        return len(LEVELS) if self.b4 else 4


class _Residual(nn.Module):
    def __init__(self, width: int, dilation: int = 1) -> None:
        super().__init__()
        self.body = conv_bn_relu(width, width, dilation=dilation)

    def forward(self, x: Tensor) -> Tensor:
        return torch.add(x, self.body(x))


class _Attention(nn.Module):
    """Weighs each channel at each position."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gate = nn.Conv2d(width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x * torch.sigmoid(self.gate(x))


def _adapter(inputs: int, outputs: int) -> nn.Module:
    norm = nn.BatchNorm2d(outputs)
    # It starts small, so that it does not upset a trunk that is already trained.
    nn.init.constant_(norm.weight, 0.1)
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1, bias=False), norm)


class EfficientSRFace(nn.Module):
    """Maps (n, height, width, 3) RGB in 0..255, with sides divisible by 32, to (n, anchors, 15)."""

    def __init__(self, shape: DetectorShape) -> None:
        super().__init__()
        widths, necks = shape.widths, shape.neck_widths
        entries = [conv_bn_relu(3, widths[0], 6, 4)]
        entries += [conv_bn_relu(widths[i - 1], widths[i], stride=2) for i in range(1, 4)]
        self.trunk = nn.ModuleList(
            nn.Sequential(entry, *(_Residual(width) for _ in range(depth)))
            for entry, width, depth in zip(entries, widths, shape.depths, strict=True)
        )
        self.backbone = efficientnet.EfficientNetB4() if shape.b4 else None
        self.adapters = nn.ModuleList(
            map(_adapter, efficientnet.WIDTHS, widths, strict=False) if shape.b4 else ()
        )
        self.lateral = nn.ModuleList(conv_bn_relu(w, n, 1) for w, n in zip(widths, necks, strict=True))
        self.receptive_field = _Residual(necks[3], dilation=2)
        self.down = nn.ModuleList(conv_bn_relu(necks[i + 1], necks[i], 1) for i in range(3))
        self.blend = nn.ModuleList(conv_bn_relu(neck, neck) for neck in necks)
        self.up = nn.ModuleList(conv_bn_relu(necks[i], necks[i + 1], stride=2) for i in range(3))
        self.attention = nn.ModuleList([nn.Identity(), *(_Attention(n) for n in necks[1:])])
        self.towers = nn.ModuleList(conv_bn_relu(neck, neck) for neck in necks)
        heads = [nn.Conv2d(neck, CHANNELS, 1) for neck in necks]
        heads += [nn.Conv2d(necks[3], CHANNELS, 1) for _ in range(4, shape.levels)]
        for head in heads:
            nn.init.normal_(head.weight, std=0.01)
            # Start from "1 anchor in 200 is a face", or the focal loss diverges.
            head.bias = nn.Parameter(torch.eye(CHANNELS)[0] * -math.log(200))
        self.heads = nn.ModuleList(heads)

    def features(self, images: Tensor) -> list[Tensor]:
        """Return the features at each stride after top-down, then bottom-up, fusion."""
        rgb = images.permute(0, 3, 1, 2).float()
        pretrained = self.backbone(rgb) if self.backbone else None
        x = (rgb - 128) / 64
        levels = []
        for i, (stage, lateral) in enumerate(zip(self.trunk, self.lateral, strict=True)):
            entry, *blocks = stage.children()
            x = entry(x)
            if pretrained:
                x = x + self.adapters[i](pretrained[i])
            for block in blocks:
                x = block(x)
            levels.append(lateral(x))
        levels[3] = self.blend[3](self.receptive_field(levels[3]))
        for i in (2, 1, 0):
            coarse = functional.interpolate(self.down[i](levels[i + 1]), scale_factor=2.0)
            levels[i] = self.blend[i](levels[i] + coarse)
        for i in range(3):
            levels[i + 1] = levels[i + 1] + self.up[i](levels[i])
        return levels

    def predict(self, levels: list[Tensor]) -> Tensor:
        towers = [
            tower(attend(level))
            for level, attend, tower in zip(levels, self.attention, self.towers, strict=True)
        ]
        outputs = [
            head(towers[min(i, 3)]).permute(0, 2, 3, 1).flatten(1, 2) for i, head in enumerate(self.heads)
        ]
        return torch.cat(outputs, dim=1)

    def forward(self, images: Tensor) -> Tensor:
        return self.predict(self.features(images))
