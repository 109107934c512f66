"""EdgeFace-XS (George et al., 2024), the identity teacher: EdgeNeXt (Maaz et al., 2022) on aligned faces.

It is never trained here, so it is written as functions of its checkpoint's tensors, which have timm's names.
"""

import math
import pickle
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from facesr.core.errors import ModelError

FACE_PX = 112
DIMENSIONS = 512
LANDMARKS = (
    (38.2946, 51.6963),
    (73.5318, 51.5014),
    (56.0252, 71.7366),
    (41.5493, 92.3655),
    (70.7299, 92.2041),
)
"""ArcFace's template: where the eyes, the nose and the mouth corners of an aligned face lie."""
_DEPTHS = (3, 3, 9, 3)
_HEADS = 4
_PACKED = "._packed_params._packed_params"


class EdgeFace(nn.Module):
    """Maps (n, 112, 112, 3) aligned RGB faces in 0..255 to (n, 512) embeddings."""

    def __init__(self, checkpoint: Mapping[str, Any]) -> None:
        super().__init__()
        self._weights: dict[str, Tensor] = {}
        for key, value in checkpoint.items():
            name = key.removeprefix("model.").removesuffix(_PACKED)
            if key.endswith(_PACKED):
                self._weights |= {f"{name}.weight": value[0].dequantize(), f"{name}.bias": value[1].detach()}
            else:
                self._weights[name] = value

    def move_to(self, device: torch.device) -> None:
        """On a GPU, it runs in half precision."""
        dtype = torch.float16 if device.type == "cuda" else torch.float32
        tensors = ((name, value) for name, value in self._weights.items() if isinstance(value, Tensor))
        self._weights = {name: value.to(device, dtype) for name, value in tensors}

    def forward(self, faces: Tensor) -> Tensor:
        return self.with_features(faces)[0]

    def with_features(self, faces: Tensor) -> tuple[Tensor, dict[tuple[int, int], Tensor]]:
        """Return the embeddings, and the features of each stage after each number of its blocks."""
        features = {}
        pixels = (faces / 127.5 - 1).to(self._weights["stem.0.weight"].dtype).contiguous()
        # Features are (n, height, width, channels) throughout.
        x = self._norm("stem.1", self._conv("stem.0", pixels, stride=4))
        for stage, depth in enumerate(_DEPTHS):
            if stage:
                name = f"stages.{stage}.downsample"
                x = self._conv(f"{name}.1", self._norm(f"{name}.0", x), stride=2)
            features[stage, 0] = x
            for block in range(depth):
                name = f"stages.{stage}.blocks.{block}"
                if stage and block == depth - 1:
                    mixed = self._attended(name, self._split_convolved(name, x, stage))
                else:
                    mixed = self._conv(f"{name}.conv_dw", x)
                hidden = functional.gelu(self._linear(f"{name}.mlp.fc1", self._norm(f"{name}.norm", mixed)))
                x = x + self._weights[f"{name}.gamma"] * self._linear(f"{name}.mlp.fc2", hidden)
                features[stage, block + 1] = x
        return self._linear("head.fc", self._norm("head.norm", x.mean((1, 2)))).float(), features

    def _split_convolved(self, name: str, x: Tensor, count: int) -> Tensor:
        """Pass `count` groups of channels through a cascade of convolutions, and leave the last group."""
        parts = list(x.chunk(count + 1, dim=3))
        for i in range(count):
            parts[i] = self._conv(f"{name}.convs.{i}", parts[i] + parts[i - 1] if i else parts[i])
        return torch.cat(parts, dim=3)

    def _attended(self, name: str, x: Tensor) -> Tensor:
        """Apply cross-covariance attention, which is between channels and not between positions."""
        if f"{name}.pos_embd.token_projection.weight" in self._weights:
            x = x + self._conv(f"{name}.pos_embd.token_projection", _positions(x).to(x.dtype))
        projected = self._linear(f"{name}.xca.qkv", self._norm(f"{name}.norm_xca", x)).flatten(1, 2)
        query, key, value = projected.reshape(*projected.shape[:2], 3, _HEADS, -1).permute(2, 0, 3, 4, 1)
        cosines = functional.normalize(query, dim=3) @ functional.normalize(key, dim=3).transpose(2, 3)
        mixed = (cosines * self._weights[f"{name}.xca.temperature"]).softmax(dim=3) @ value
        update = self._linear(f"{name}.xca.proj", mixed.permute(0, 3, 1, 2).reshape(x.shape))
        return x + self._weights[f"{name}.gamma_xca"] * update

    def _layer(self, name: str) -> tuple[Tensor, Tensor]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]

    def _conv(self, name: str, x: Tensor, stride: int = 1) -> Tensor:
        weight, bias = self._layer(name)
        padding = int(weight.shape[2]) // 2 if stride == 1 else 0
        groups = len(weight) if weight.shape[1] == 1 else 1
        return functional.conv2d(x.permute(0, 3, 1, 2), weight, bias, stride, padding, 1, groups).permute(
            0, 2, 3, 1
        )

    def _linear(self, name: str, x: Tensor) -> Tensor:
        return functional.linear(x, *self._layer(name))

    def _norm(self, name: str, x: Tensor) -> Tensor:
        weight, bias = self._layer(name)
        return functional.layer_norm(x, [len(weight)], weight, bias, eps=1e-6)


def load_edgeface(checkpoint: Path) -> EdgeFace:
    try:
        # torch warns of the checkpoint's quantised tensors.
        with warnings.catch_warnings(action="ignore"):
            network = EdgeFace(torch.load(checkpoint, map_location="cpu", weights_only=True))
        network(torch.zeros(1, FACE_PX, FACE_PX, 3))
    except (OSError, pickle.UnpicklingError, EOFError, AttributeError, LookupError, RuntimeError) as error:
        raise ModelError(f"{checkpoint} is not EdgeFace's edgeface_xs_q.pt") from error
    return network


def _positions(x: Tensor) -> Tensor:
    """Return the (1, side, side, 64) Fourier encoding of each row and column of square features."""
    side = x.shape[1]
    rows, octaves = torch.arange(1, side + 1, device=x.device), torch.arange(16, device=x.device)
    angles = 2 * math.pi * rows[:, None] / side / 10000 ** (octaves / 16)
    waves = torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)
    return torch.cat([waves[:, None].expand(-1, side, -1), waves.expand(side, -1, -1)], dim=2)[None]
