"""The one interface that models run behind, in this process or on a server."""

from collections.abc import Mapping
from typing import Any, Protocol

from numpy.typing import NDArray

from facesr.models.catalogue import Model
from facesr.models.facts import ModelFacts


class Runtime(Protocol):
    model: Model
    facts: ModelFacts
    any_shape: bool
    """If this is false, inputs are padded to those in `shapes`, so that a server can batch them."""

    @property
    def processor(self) -> str | None:
        """The processor that runs the model, or None where it is not known."""

    @property
    def description(self) -> str:
        """What runs the model and at what precision, for the record."""

    def __call__(self, inputs: Mapping[str, NDArray[Any]]) -> NDArray[Any]:
        """Return the model's output for a batch. Any thread may call."""
