"""Measures what each convolution takes in, so that a runtime can scale it to 8 bits."""

from functools import partial

import torch
from torch import Tensor, nn


@torch.no_grad()
def input_ranges(
    network: nn.Module, images: Tensor, clipped_share: float = 1e-5
) -> dict[str, tuple[float, float]]:
    """Return the least and the largest input of each convolution, by its weight's name.

    The largest `clipped_share` of the values are left out, as outliers.
    """
    ranges = {}

    def record_range(name: str, _: nn.Module, inputs: tuple[Tensor]) -> None:
        values = inputs[0].flatten()
        largest = values.topk(1 + int(clipped_share * len(values))).values[-1]
        ranges[f"{name}.weight"] = (float(values.min()), max(float(largest), 1e-3))

    convolutions = ((name, part) for name, part in network.named_modules() if isinstance(part, nn.Conv2d))
    hooks = [part.register_forward_pre_hook(partial(record_range, name)) for name, part in convolutions]
    was_training = network.training
    network.eval()(images)
    network.train(was_training)
    for hook in hooks:
        hook.remove()
    return ranges
