"""What the embedder says of a face. This loads no runtime, so that a client can import it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from facesr.core.arrays import Floats, Pixels
from facesr.models.shapes import EMBEDDING_DIMENSIONS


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
