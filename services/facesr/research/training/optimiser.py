"""Muon (Jordan et al., 2024) for the hidden convolutions and AdamW for the rest.

torch's own Muon takes only matrices and always works in bfloat16. On a CPU without bfloat16
instructions, its step takes nearly as long as the backward pass.
"""

from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM = 0.95
_ADAMW_RMS = 0.2
"""The typical size of AdamW's update. Muon's is scaled to it, so both take one learning rate."""


def orthogonalised(matrix: Tensor) -> Tensor:
    """Return the matrix with its singular values moved near 1, by five Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix


class Optimiser:
    def __init__(self, model: nn.Module, weight_decay: float, precision: torch.dtype) -> None:
        """`precision` is that of Muon's orthogonalisation."""
        hidden = {p: p.ndim == 4 and min(p.shape[:2]) >= 16 for p in model.parameters() if p.requires_grad}
        self._momenta = {p: torch.zeros_like(p) for p in hidden if hidden[p]}
        self._weight_decay, self._precision = weight_decay, precision
        self._adamw = torch.optim.AdamW(
            [p for p in hidden if not hidden[p]], betas=(0.9, 0.99), weight_decay=0, fused=True
        )

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        for weight, momentum in self._momenta.items():
            if weight.grad is not None:
                momentum.lerp_(weight.grad, 1 - _MOMENTUM)
                update = orthogonalised(weight.grad.lerp(momentum, _MOMENTUM).flatten(1).to(self._precision))
                weight.mul_(1 - learning_rate * self._weight_decay)
                weight.sub_(
                    update.reshape(weight.shape), alpha=learning_rate * _ADAMW_RMS * max(update.shape) ** 0.5
                )
        self._adamw.param_groups[0]["lr"] = learning_rate
        self._adamw.step()

    def state_dict(self) -> dict[str, Any]:
        return {"momenta": list(self._momenta.values()), "adamw": self._adamw.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for momentum, saved in zip(self._momenta.values(), state["momenta"], strict=True):
            momentum.copy_(saved)
        self._adamw.load_state_dict(state["adamw"])
