"""Hints (Romero et al., 2015): the teacher's inner features, as targets for each part of the student."""

import torch
from torch import Tensor
from torch.nn import functional

from facesr.research.training.networks.edgeface import EdgeFace
from facesr.research.training.networks.reid import HINTS

_UNITS = {1: 0.03, 2: 0.025, 3: 0.05}
"""The usual size of the teacher's features in each stage. The student's are near 1."""
_FACES_AT_ONCE = 16
"""So few faces stay in a CPU's cache."""


def taught(teacher: EdgeFace, faces: Tensor) -> tuple[Tensor, list[Tensor]]:
    """Return the teacher's unit embeddings of aligned faces, and a hint for each part of the student."""
    lessons = [
        teacher.with_features(few)
        for few in torch.split(faces, len(faces) if faces.is_cuda else _FACES_AT_ONCE)
    ]
    hints = [torch.cat([it[1][key] for it in lessons]).permute(0, 3, 1, 2) / _UNITS[key[0]] for key in HINTS]
    return functional.normalize(torch.cat([it[0] for it in lessons])), [hint.float() for hint in hints]


class HintError:
    """Weighs an error in a hint by how far it would move the teacher's embedding.

    The weight is that embedding's Gauss-Newton matrix, factored into a part for the channels and a part for
    the places, as in K-FAC (Martens and Grosse, 2015).
    """

    def __init__(self, teacher: EdgeFace, faces: Tensor) -> None:
        generator, gradients = torch.Generator(faces.device).manual_seed(0), []
        with torch.enable_grad():
            for few in torch.split(faces, _FACES_AT_ONCE):
                embeddings, features = teacher.with_features(few.clone().requires_grad_())
                probe = torch.randn(embeddings.shape, generator=generator, device=faces.device)
                moved = (functional.normalize(embeddings) * probe).sum()
                gradients.append(torch.autograd.grad(moved, [features[key] for key in HINTS]))
        self._channels, self._places = [], []
        for (stage, _), parts in zip(HINTS, zip(*gradients, strict=True), strict=True):
            gradient = torch.cat(parts).float() * _UNITS[stage]
            rows, places = gradient.flatten(0, 2), gradient.square().sum((0, 3))
            values, vectors = torch.linalg.eigh(rows.T @ rows / len(faces))
            self._channels.append(vectors * values.clamp(min=0).sqrt())
            self._places.append(places / places.sum())

    def __call__(self, outputs: list[Tensor], hints: list[Tensor]) -> Tensor:
        """Return each part's error, as a squared distance between unit embeddings."""
        errors = [
            (((output.float() - hint).permute(0, 2, 3, 1) @ channels).square().sum(3) * places).sum((1, 2))
            for output, hint, channels, places in zip(
                outputs, hints, self._channels, self._places, strict=True
            )
        ]
        return torch.stack(errors).mean(dim=1)
