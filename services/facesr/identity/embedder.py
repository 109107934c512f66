"""The embedder: for the crop of a face's box, an embedding, a quality and a face score."""

from collections.abc import Callable, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np

from facesr.core.arrays import Floats, Pixels
from facesr.models.catalogue import find_model
from facesr.models.local import LocalRuntime
from facesr.models.runtime import Runtime
from facesr.models.shapes import EMBEDDING_DIMENSIONS, MAX_BATCH


class Description(NamedTuple):
    """What the embedder says of one crop."""

    embedding: Floats
    """A vector of length 1. The cosine between two is their likeness."""
    quality: float
    """How recognisable the view is, in 0..1: the expected cosine to the embedding of a sharp view."""
    face_score: float
    """The confidence, in 0..1, that the crop shows a face at all."""

    @classmethod
    def from_output(cls, row: Floats) -> Description:
        """Split one of the network's rows, which is an embedding and then two logits."""
        quality, face_score = ((1 + np.tanh(row[EMBEDDING_DIMENSIONS:] / 2)) / 2).tolist()
        return cls(row[:EMBEDDING_DIMENSIONS], quality, face_score)


Embed = Callable[[Sequence[Pixels]], list[Description]]
"""Describes crops that `crops.embedder_crop` has cut."""


class Embedder:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime

    @classmethod
    def local(cls, model: str = "face-reid") -> Embedder:
        """`model` is the shipped one's name, or the path of an export."""
        return cls(LocalRuntime(find_model("embedder", model)))

    def __call__(self, crops: Sequence[Pixels]) -> list[Description]:
        # In process, one crop a call keeps to one set of kernels, so that no result depends on its batch.
        batches = batched(crops, 1 if self.runtime.any_shape else MAX_BATCH, strict=False)
        return [
            Description.from_output(row) for few in batches for row in self.runtime({"crops": np.stack(few)})
        ]
