"""A small face embedder for FaceLoss. It steers training, and so never scores or compares faces."""

from itertools import pairwise

import torch
from pydantic import BaseModel, ConfigDict
from torch import Tensor, nn
from torch.nn import functional

from facesr.research.training.networks.layers import Residual, conv_bn_relu

FACE_PX = 64
DIMENSIONS = 128


class EmbedderShape(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    widths: tuple[int, int, int, int] = (32, 64, 96, 128)


class Embedder(nn.Module):
    """Maps (n, 64, 64, 3) RGB faces in 0..255 to vectors of length 1."""

    def __init__(self, shape: EmbedderShape) -> None:
        super().__init__()
        steps = pairwise((3, *shape.widths))
        self.stages = nn.Sequential(
            *(nn.Sequential(conv_bn_relu(a, b, stride=2), Residual(conv_bn_relu(b, b))) for a, b in steps)
        )
        self.head = nn.Sequential(
            nn.Conv2d(shape.widths[-1], DIMENSIONS, FACE_PX // 16, bias=False), nn.BatchNorm2d(DIMENSIONS)
        )

    def forward(self, faces: Tensor) -> Tensor:
        features = self.stages((faces.permute(0, 3, 1, 2).float() - 128) / 64)
        return functional.normalize(torch.flatten(self.head(features), 1).float())
