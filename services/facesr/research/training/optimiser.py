"""Muon (Jordan et al., 2024) for the hidden convolutions and AdamW for the rest.

torch's own Muon takes only matrices and always works in bfloat16. On a CPU without bfloat16
instructions, its step takes nearly as long as the backward pass.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM = 0.95
_ADAMW_RMS = 0.2
"""The typical size of AdamW's update. Muon's is scaled to it, so both take one learning rate."""
_FOLDED_RATE = 3
"""A folded channel's learning rate is the run's, times this, times the channel's root mean square."""


def orthogonalised(matrices: Tensor) -> Tensor:
    """Return (n, rows, columns) matrices with their singular values near 1, by five Newton-Schulz steps."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    matrices = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(5):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=3.4445)
    return matrices


class Optimiser:
    def __init__(
        self, model: nn.Module, weight_decay: float, precision: torch.dtype, folded: Iterable[Tensor] = ()
    ) -> None:
        """`precision` is that of Muon's orthogonalisation.

        `folded` are pretrained weights with batch norm folded in. Their channels differ in size a
        thousandfold, so each moves in proportion to its size, and none decays.
        """
        hidden = {p: p.ndim == 4 and min(p.shape[:2]) >= 16 for p in model.parameters() if p.requires_grad}
        self._momenta: dict[Tensor, Tensor] = {p: torch.zeros_like(p) for p in hidden if hidden[p]}
        self._weight_decay, self._precision, self._folded = weight_decay, precision, set(folded)
        self._adamw = torch.optim.AdamW(
            [p for p in hidden if not hidden[p]], betas=(0.9, 0.99), weight_decay=0, fused=True
        )

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        # Weights of one shape are updated together, or a GPU would wait on thousands of small kernels.
        groups = defaultdict(list)
        for weight, momentum in self._momenta.items():
            if weight.grad is not None:
                momentum.lerp_(weight.grad, 1 - _MOMENTUM)
                ahead = weight.grad.lerp(momentum, _MOMENTUM)
                groups[weight.shape, weight in self._folded].append((weight, ahead))
        for (shape, is_folded), group in groups.items():
            weights, directions = zip(*group, strict=True)
            updates = orthogonalised(torch.stack(directions).flatten(2).to(self._precision)).float()
            updates *= learning_rate * _ADAMW_RMS * max(updates.shape[1:]) ** 0.5
            before = torch.stack(weights).flatten(2)
            if is_folded:
                updates *= _FOLDED_RATE * before.square().mean(dim=2, keepdim=True).sqrt()
            else:
                updates += learning_rate * self._weight_decay * before
            for weight, update in zip(weights, updates, strict=True):
                weight.sub_(update.reshape(shape))
        self._adamw.param_groups[0]["lr"] = learning_rate
        self._adamw.step()

    def state_dict(self) -> dict[str, Any]:
        return {"momenta": list(self._momenta.values()), "adamw": self._adamw.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for momentum, saved in zip(self._momenta.values(), state["momenta"], strict=True):
            momentum.copy_(saved)
        self._adamw.load_state_dict(state["adamw"])
