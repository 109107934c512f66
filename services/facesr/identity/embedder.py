"""The embedder: for the crop of a face's box, an embedding, a quality and a face score."""

from collections.abc import Sequence
from itertools import batched

import numpy as np

from facesr.core.arrays import Pixels
from facesr.identity.description import Description
from facesr.models.catalogue import find_model
from facesr.models.local import LocalRuntime
from facesr.models.runtime import Runtime
from facesr.models.shapes import MAX_BATCH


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
