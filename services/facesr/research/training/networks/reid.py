"""The re-identification network: it aligns the face in a box's crop, and then embeds it.

The trunk is made of ConvNeXt blocks (Liu et al., 2022). It is cut into parts whose outputs have the shapes
of the teacher's features, so that each part can be taught by itself.
"""

import torch
from pydantic import BaseModel, ConfigDict, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from facesr.models.shapes import EMBEDDER_CROP_PX, EMBEDDING_DIMENSIONS
from facesr.research.training.networks.layers import Residual, conv_bn_relu

ALIGNED_PX = 56
HINTS = ((1, 0), (1, 1), (1, 2), *((2, blocks) for blocks in range(8)), (3, 0), (3, 1), (3, 2))
"""For each part of the trunk, the teacher's stage and the number of its blocks that the part ends at."""
_FINE, _MIDDLE, _COARSE = 64, 100, 192
"""The channels on the trunk's grids of 14, 7 and 3 cells a side. They are the teacher's."""
_HEADS = 4
_SUMMARY = 128


class ReidShape(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    expansion: PositiveInt = 4
    """A block's hidden layer has this many times its channels."""


class _ChannelNorm(nn.LayerNorm):
    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


def _zeroed(layer: nn.Conv2d) -> nn.Conv2d:
    for weight in layer.parameters():
        nn.init.zeros_(weight)
    return layer


class _ChannelAttention(nn.Module):
    """Cross-covariance attention (El-Nouby et al., 2021). It mixes channels by the whole face's look."""

    def __init__(self, width: int, side: int) -> None:
        super().__init__()
        self.position = nn.Parameter(torch.zeros(1, width, side, side))
        self.project = nn.Sequential(_ChannelNorm(width), nn.Conv2d(width, 3 * width, 1))
        self.temperature = nn.Parameter(torch.full((_HEADS, 1, 1), 4.0))
        self.merge = _zeroed(nn.Conv2d(width, width, 1))
        self._shape = width, side, side

    def forward(self, features: Tensor) -> Tensor:
        features, (width, side, _) = features + self.position, self._shape
        query, key, value = self.project(features).reshape(-1, 3, _HEADS, width // _HEADS, side**2).unbind(1)
        cosines = functional.normalize(query, dim=3) @ functional.normalize(key, dim=3).transpose(2, 3)
        mixed = (cosines * self.temperature).softmax(dim=3) @ value
        return torch.add(features, self.merge(mixed.reshape(-1, *self._shape)))


class _Block(nn.Module):
    def __init__(self, width: int, kernel: int, shape: ReidShape, *attention: nn.Module) -> None:
        super().__init__()
        spatial, hidden = nn.Conv2d(width, width, kernel, padding=kernel // 2, groups=width), shape.expansion
        spatial.weight.data.mul_(0.5)[..., kernel // 2, kernel // 2] += 1
        self.update = nn.Sequential(
            spatial,
            *attention,
            _ChannelNorm(width),
            nn.Conv2d(width, hidden * width, 1),
            nn.GELU(),
            _zeroed(nn.Conv2d(hidden * width, width, 1)),
        )

    def forward(self, features: Tensor) -> Tensor:
        return torch.add(features, self.update(features))


def _halving(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(_ChannelNorm(inputs), nn.Conv2d(inputs, outputs, 2, 2))


class _Locator(nn.Module):
    """A small plain network that sees the crop as it is, and sums it up."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            conv_bn_relu(3, 24, 6, stride=4),
            conv_bn_relu(24, 48, stride=2),
            Residual(conv_bn_relu(48, 48)),
            conv_bn_relu(48, 96, stride=2),
            Residual(conv_bn_relu(96, 96)),
            nn.Conv2d(96, _SUMMARY, EMBEDDER_CROP_PX // 16, bias=False),
            nn.BatchNorm2d(_SUMMARY),
            nn.ReLU(),
        )
        self.outputs = _zeroed(nn.Conv2d(_SUMMARY, 5, 1))

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the summary, the pose that `warped` takes, and a logit that the crop is a face."""
        # Each crop is standardised, so that a dark or flat face looks like any other.
        centred = pixels - pixels.mean((1, 2, 3), keepdim=True)
        summary = self.layers(centred / (centred.square().mean((1, 2, 3), keepdim=True) + 25).sqrt())
        outputs = self.outputs(summary).flatten(1).float()
        return summary, 0.1 * outputs[:, :4], outputs[:, 4]


def warped(pixels: Tensor, pose: Tensor) -> Tensor:
    """Return the aligned faces. A pose is a complex factor less 1 and a complex shift, as four numbers.

    It maps the aligned face onto the crop, where both run from -1 to 1.
    """
    ramp = (2 * torch.arange(ALIGNED_PX, device=pixels.device) + 1) / ALIGNED_PX - 1
    x, y = ramp[None, None], ramp[None, :, None]
    stretch, turn, right, down = pose[:, :, None, None].unbind(1)
    places = [(1 + stretch) * x - turn * y + right, turn * x + (1 + stretch) * y + down]
    grid = torch.stack(places, dim=3)
    return functional.grid_sample(pixels, grid, padding_mode="border", align_corners=False)


class ReidNetwork(nn.Module):
    """Maps (n, 64, 64, 3) RGB crops in 0..255 to rows that `Description.from_output` reads."""

    def __init__(self, shape: ReidShape) -> None:
        super().__init__()
        self.locator = _Locator()
        stem = nn.Conv2d(3, 32, 4, 2, 1), _ChannelNorm(32), nn.GELU(), nn.Conv2d(32, _FINE, 4, 2, 1)
        attending = _Block(_FINE, 5, shape, _ChannelAttention(_FINE, ALIGNED_PX // 4))
        self.parts = nn.ModuleList(
            [
                nn.Sequential(*stem, _Block(_FINE, 3, shape)),
                *(_Block(_FINE, 5, shape) for _ in range(2)),
                nn.Sequential(attending, _halving(_FINE, _MIDDLE)),
                *(_Block(_MIDDLE, 7, shape) for _ in range(7)),
                nn.Sequential(*(_Block(_MIDDLE, 7, shape) for _ in range(2)), _halving(_MIDDLE, _COARSE)),
                *(_Block(_COARSE, 5, shape) for _ in range(2)),
            ]
        )
        self.embedding = nn.Sequential(
            nn.AdaptiveAvgPool2d(1),
            _ChannelNorm(_COARSE),
            nn.Conv2d(_COARSE, EMBEDDING_DIMENSIONS, 1),
            nn.Flatten(),
        )
        self.middle_summary = nn.Sequential(nn.Conv2d(_MIDDLE, 32, 1), nn.GELU(), nn.Conv2d(32, _SUMMARY, 7))
        self.coarse_summary = nn.Sequential(nn.Conv2d(_COARSE, 64, 1), nn.GELU(), nn.Conv2d(64, _SUMMARY, 3))
        self.scores = nn.Sequential(
            nn.Conv2d(3 * _SUMMARY, _SUMMARY, 1), nn.GELU(), _zeroed(nn.Conv2d(_SUMMARY, 2, 1)), nn.Flatten()
        )

    def forward(self, crops: Tensor) -> Tensor:
        return self.with_features(crops)[0]

    def with_features(self, crops: Tensor) -> tuple[Tensor, Tensor, list[Tensor]]:
        """Return the rows, the poses, and the output of each part of the trunk."""
        pixels = crops.permute(0, 3, 1, 2).float()
        summary, pose, face = self.locator(pixels)
        features = [trunk_input(warped(pixels, pose.detach()))]
        for part in self.parts:
            features.append(part(features[-1]))
        # The scores only read the trunk, which is for identity alone.
        middle, coarse = features[-5].detach(), features[-1].detach()
        summaries = [summary, self.middle_summary(middle), self.coarse_summary(coarse)]
        quality, more_face = self.scores(torch.cat(summaries, dim=1)).float().unbind(1)
        scores = torch.stack([quality, face + more_face], dim=1)
        return torch.cat([self.embedded(features[-1]), scores], dim=1), pose, features[1:]

    def embedded(self, features: Tensor) -> Tensor:
        return functional.normalize(self.embedding(features).float())


def trunk_input(faces: Tensor) -> Tensor:
    """Return (n, 3, 56, 56) aligned faces in 0..255 as the trunk takes them."""
    return (faces / 64 - 2).contiguous(memory_format=torch.channels_last)
