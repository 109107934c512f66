"""What the training loop needs from each kind of model."""

from typing import Protocol

from numpy.random import Generator
from torch import Tensor, nn

Batch = dict[str, Tensor]


class Task(Protocol):
    network: nn.Module
    """What is exported."""
    trained: nn.Module
    """The network with anything that exists only in training."""

    def draw(self, count: int, rng: Generator) -> Batch: ...

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """Named, weighted terms. Their sum is minimised."""

    def ranges(self, batch: Batch) -> dict[str, tuple[float, float]]:
        """Each convolution's input range, if the network is to run in 8 bits."""
