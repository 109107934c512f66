"""facesr's own face re-identification network: an embedding, a quality and a face score for a box's crop."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facesr.core.arrays import Floats, Pixels
from facesr.identity.crops import resized, square
from facesr.models.catalogue import find_model
from facesr.models.local import LocalRuntime

CROP_PX = 64
DIMENSIONS = 128


@dataclass(frozen=True)
class Descriptions:
    """What the network says of each of n crops."""

    embedding: Floats
    """(n, 128) vectors of length 1. The cosine between two is their likeness."""
    quality: Floats
    """(n,) how recognisable the view is, in 0..1: the expected cosine to the embedding of a sharp view."""
    face_score: Floats
    """(n,) the confidence, in 0..1, that the crop shows a face at all."""

    @classmethod
    def from_output(cls, rows: Floats) -> Descriptions:
        """Split the network's rows, each of which is an embedding and then two logits."""
        quality, face_score = 1 / (1 + np.exp(-rows[:, DIMENSIONS:].T))
        return cls(rows[:, :DIMENSIONS], quality, face_score)


def crop(rgb: Pixels, box: Floats) -> Pixels:
    """Return the network's input: the square on the box's longer side, with no alignment."""
    return resized(square(rgb, box), CROP_PX)


class ReidEncoder:
    def __init__(self, model: str) -> None:
        """`model` is the shipped one's name, or the path of an export."""
        self._runtime = LocalRuntime(find_model("reid", model))

    def __call__(self, crops: Sequence[Pixels]) -> Descriptions:
        # One crop a call keeps to one input shape, so OpenVINO builds its kernels only once.
        rows = [self._runtime({"crops": np.ascontiguousarray(pixels[None])})[0] for pixels in crops]
        return Descriptions.from_output(np.reshape(rows, (-1, DIMENSIONS + 2)))
