"""Muon for the hidden convolutions and AdamW for the rest."""

from typing import Any

import torch
from torch import Tensor, nn


def _matrix(weight: Tensor) -> Tensor:
    """A channels-last convolution weight as (outputs, everything else), sharing its memory."""
    return weight.permute(0, 2, 3, 1).reshape(len(weight), -1)


class Optimiser:
    def __init__(self, model: nn.Module, weight_decay: float) -> None:
        hidden = {p: p.ndim == 4 and min(p.shape[:2]) >= 16 for p in model.parameters()}
        # torch's Muon takes only matrices, so it steps a flat view of each weight.
        self._views = {p: _matrix(p.detach()) for p in hidden if hidden[p]}
        groups = [{"params": list(self._views.values())}]
        self._parts: list[torch.optim.Optimizer] = [
            torch.optim.Muon(groups, weight_decay=weight_decay, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(
                [p for p in hidden if not hidden[p]], betas=(0.9, 0.99), weight_decay=0, fused=True
            ),
        ]

    def step(self, learning_rate: float) -> None:
        for weight, view in self._views.items():
            view.grad = None if weight.grad is None else _matrix(weight.grad)
        for part in self._parts:
            part.param_groups[0]["lr"] = learning_rate
            part.step()

    def state_dict(self) -> list[dict[str, Any]]:
        return [part.state_dict() for part in self._parts]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        for part, state in zip(self._parts, states, strict=True):
            part.load_state_dict(state)
