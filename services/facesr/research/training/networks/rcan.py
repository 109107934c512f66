"""EfficientSRFace's training-only branch: RCAN (Zhang et al., 2018) on the stride-4 features."""

import torch
from torch import Tensor, nn

from facesr.research.training.networks.layers import Residual


class _ChannelAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.gate = nn.Sequential(
            nn.Linear(width, width // 4), nn.ReLU(), nn.Linear(width // 4, width), nn.Sigmoid()
        )

    def forward(self, x: Tensor) -> Tensor:
        return torch.mul(x, self.gate(x.mean((2, 3)))[..., None, None])


def rcan(width: int) -> nn.Module:
    """Return two residual groups of two RCABs, then 4x upsampling to RGB in about -1..1."""

    def conv(outputs: int = width) -> nn.Module:
        return nn.Conv2d(width, outputs, 3, padding=1)

    def block() -> nn.Module:
        return Residual(conv(), nn.ReLU(), conv(), _ChannelAttention(width))

    groups = (Residual(block(), block(), conv()) for _ in range(2))
    return nn.Sequential(Residual(*groups), conv(3 * 16), nn.PixelShuffle(4))
