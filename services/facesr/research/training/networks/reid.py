"""The re-identification network: a plain residual network on unaligned crops of small, poor faces."""

import torch
from pydantic import BaseModel, ConfigDict
from torch import Tensor, nn
from torch.nn import functional

from facesr.identity.reid import CROP_PX, DIMENSIONS
from facesr.research.training.networks.layers import Residual, conv_bn_relu


class ReidShape(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    widths: tuple[int, int, int] = (48, 112, 192)
    """The channels at strides 4, 8 and 16."""
    depths: tuple[int, int, int] = (1, 3, 2)
    """The residual blocks at each of those strides."""


def _residual_block(width: int) -> nn.Module:
    """Return a block that starts as the identity, so that a deeper network can start from an export."""
    norm = nn.BatchNorm2d(width)
    nn.init.zeros_(norm.weight)
    return Residual(conv_bn_relu(width, width), nn.Conv2d(width, width, 3, padding=1, bias=False), norm)


class ReidNetwork(nn.Module):
    """Maps (n, 64, 64, 3) RGB crops in 0..255 to rows that `Descriptions.from_output` reads."""

    def __init__(self, shape: ReidShape) -> None:
        super().__init__()
        fine, middle, coarse = shape.widths
        entries = (
            conv_bn_relu(3, fine, 6, stride=4),
            conv_bn_relu(fine, middle, stride=2),
            conv_bn_relu(middle, coarse, stride=2),
        )
        self.stages = nn.Sequential(
            *(
                nn.Sequential(entry, *(_residual_block(width) for _ in range(depth)))
                for entry, width, depth in zip(entries, shape.widths, shape.depths, strict=True)
            )
        )
        self.embedding = nn.Sequential(
            nn.Conv2d(coarse, DIMENSIONS, CROP_PX // 16, bias=False), nn.BatchNorm2d(DIMENSIONS)
        )
        self.scores = nn.Sequential(
            conv_bn_relu(coarse, 32, 1), nn.Flatten(), nn.Linear(32 * (CROP_PX // 16) ** 2, 2)
        )

    def forward(self, crops: Tensor) -> Tensor:
        pixels = crops.permute(0, 3, 1, 2).float()
        # Each crop is standardised, so that a dark or flat face looks like any other.
        centred = pixels - pixels.mean((1, 2, 3), keepdim=True)
        features = self.stages(centred / (centred.square().mean((1, 2, 3), keepdim=True) + 25).sqrt())
        embedding = functional.normalize(self.embedding(features).flatten(1).float())
        return torch.cat([embedding, self.scores(features).float()], dim=1)
