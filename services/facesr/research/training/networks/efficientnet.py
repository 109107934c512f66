"""EfficientNet-B4 (Tan and Le, 2019) as a detector's backbone, with timm's ImageNet weights.

timm itself needs torchvision, which does not import beside every build of torch. Batch norm is
folded into the convolutions, as detectors keep it frozen. The seventh stage is left out: it has a
quarter of the weights, and serves ImageNet's classes more than it does faces.
"""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

_STEM_WIDTH = 48
_STAGES = (
    # Each row is a width, a number of blocks, a kernel size and a stride.
    (24, 2, 3, 1),
    (32, 4, 3, 2),
    (56, 4, 5, 2),
    (112, 6, 3, 2),
    (160, 6, 5, 1),
    (272, 8, 5, 2),
)
STAGES = len(_STAGES)
WIDTHS = (32, 56, 112 + 160, 272)
"""The channels of the features at strides 4, 8, 16 and 32."""
_MEAN, _STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
_NORM_EPSILON = 1e-5


def as_imagenet(rgb: Tensor) -> Tensor:
    mean, std = (rgb.new_tensor(values)[:, None, None] for values in (_MEAN, _STD))
    return (rgb - mean) / std


class _Block(nn.Module):
    """An inverted bottleneck with squeeze and excitation. The first stage's do not expand."""

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int, expands: bool) -> None:
        super().__init__()
        hidden = 6 * inputs if expands else inputs
        self.expand = nn.Conv2d(inputs, hidden, 1) if expands else None
        self.filter = nn.Conv2d(hidden, hidden, kernel, stride, kernel // 2, groups=hidden)
        self.squeeze = nn.Conv2d(hidden, inputs // 4, 1)
        self.excite = nn.Conv2d(inputs // 4, hidden, 1)
        self.project = nn.Conv2d(hidden, outputs, 1)
        self._is_residual = stride == 1 and inputs == outputs

    def forward(self, x: Tensor) -> Tensor:
        y = functional.silu(self.filter(functional.silu(self.expand(x)) if self.expand else x))
        gate = self.excite(functional.silu(self.squeeze(functional.adaptive_avg_pool2d(y, 1))))
        y = self.project(y * torch.sigmoid(gate))
        return x + y if self._is_residual else y


class EfficientNetB4(nn.Module):
    """Maps (n, 3, height, width) RGB in 0..255 to features at strides 4, 8, 16 and 32."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(3, _STEM_WIDTH, 3, 2, 1)
        stages, inputs = [], _STEM_WIDTH
        for number, (width, blocks, kernel, stride) in enumerate(_STAGES):
            first = _Block(inputs, width, kernel, stride, number > 0)
            rest = (_Block(width, width, kernel, 1, number > 0) for _ in range(blocks - 1))
            stages.append(nn.Sequential(first, *rest))
            inputs = width
        self.stages = nn.ModuleList(stages)

    def forward(self, rgb: Tensor) -> list[Tensor]:
        x = functional.silu(self.stem(as_imagenet(rgb)))
        outputs = [x := stage(x) for stage in self.stages]
        return [outputs[1], outputs[2], torch.cat(outputs[3:5], dim=1), outputs[5]]

    def freeze(self, stages: int) -> None:
        for part in (self.stem, *self.stages[:stages]) if stages else ():
            part.requires_grad_(False)

    def load_timm(self, weights: Mapping[str, Tensor]) -> None:
        state = {}

        def take(ours: str, theirs: str, norm: str | None = None) -> None:
            weight, bias = weights[f"{theirs}.weight"], weights[f"{norm or theirs}.bias"]
            if norm:
                scale = weights[f"{norm}.weight"] / (weights[f"{norm}.running_var"] + _NORM_EPSILON).sqrt()
                weight = weight * scale[:, None, None, None]
                bias = bias - weights[f"{norm}.running_mean"] * scale
            state.update({f"{ours}.weight": weight, f"{ours}.bias": bias})

        take("stem", "conv_stem", "bn1")
        for stage, (_, blocks, _, _) in enumerate(_STAGES):
            names = {"expand": "conv_pw", "filter": "conv_dw", "project": "conv_pwl"}
            if not stage:
                names = {"filter": "conv_dw", "project": "conv_pw"}
            for block in range(blocks):
                ours, theirs = f"stages.{stage}.{block}", f"blocks.{stage}.{block}"
                for number, (part, name) in enumerate(names.items(), start=1):
                    take(f"{ours}.{part}", f"{theirs}.{name}", f"{theirs}.bn{number}")
                take(f"{ours}.squeeze", f"{theirs}.se.conv_reduce")
                take(f"{ours}.excite", f"{theirs}.se.conv_expand")
        self.load_state_dict(state)
