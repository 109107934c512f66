"""Measures what each convolution takes in, so that a runtime can scale it to 8 bits."""

from functools import partial

import torch
from torch import Tensor, nn

_CLIPPED_SHARE = 1e-5


@torch.no_grad()
def input_ranges(network: nn.Module, images: Tensor) -> dict[str, tuple[float, float]]:
    """The least and the largest input of each convolution, but for outliers, by its weight's name."""
    ranges = {}

    def note(name: str, _: nn.Module, inputs: tuple[Tensor]) -> None:
        values = inputs[0].flatten()
        largest = values.topk(1 + int(_CLIPPED_SHARE * len(values))).values[-1]
        ranges[f"{name}.weight"] = (float(values.min()), max(float(largest), 1e-3))

    convolutions = ((name, part) for name, part in network.named_modules() if isinstance(part, nn.Conv2d))
    hooks = [part.register_forward_pre_hook(partial(note, name)) for name, part in convolutions]
    was_training = network.training
    network.eval()(images)
    network.train(was_training)
    for hook in hooks:
        hook.remove()
    return ranges
