"""How far a restored picture is from the truth. Pictures are (n, height, width, 3), on the 0..255 scale."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional

from facesr.models.catalogue import find_model
from facesr.research.training.networks.critics import VGG, Discriminator
from facesr.research.training.networks.embedder import Embedder, EmbedderShape
from facesr.research.training.pretrained import load_export, load_timm
from facesr.research.training.recipe import PictureRecipe

VGG_WEIGHTS = "vgg16.safetensors"
_ERROR_FLOOR = 6.0
"""Squared error below which a picture's gain stops counting for more: about 40 dB."""
_FEATURE_FLOOR = 0.3


def _log_error(first: Tensor, second: Tensor, floor: float) -> Tensor:
    """The log weighs each picture as PSNR does, so the worst ones do not drown the rest."""
    return ((first - second).square().mean((1, 2, 3), dtype=torch.float32) + floor).log().mean() / 2


class PictureLosses(nn.Module):
    def __init__(self, recipe: PictureRecipe, data: Path) -> None:
        super().__init__()
        self._recipe = recipe
        self.vgg = VGG().requires_grad_(False) if recipe.feature_loss else None
        if self.vgg:
            load_timm(self.vgg.load_timm, data / VGG_WEIGHTS, "vgg16.tv_in1k")
        self.embedder = Embedder(EmbedderShape()).requires_grad_(False).eval() if recipe.face_loss else None
        if self.embedder:
            load_export(self.embedder, find_model("embedder", recipe.embedder).path)
        self.discriminator = Discriminator() if recipe.adversarial_loss else None

    def forward(self, made: Tensor, truth: Tensor) -> dict[str, Tensor]:
        terms = {"pixels": _log_error(made, truth, _ERROR_FLOOR)}
        if self.vgg:
            error = _log_error(self.vgg(made), self.vgg(truth), _FEATURE_FLOOR)
            terms["features"] = self._recipe.feature_loss * error
        if self.embedder:
            cosine = (self.embedder(made) * self.embedder(truth)).sum(dim=1)
            terms["face"] = self._recipe.face_loss * (1 - cosine).mean()
        if self.discriminator:
            # Each side's term moves only its own weights, so one step trains both.
            fixed = {name: weight.detach() for name, weight in self.discriminator.named_parameters()}
            real, fake = self.discriminator(truth), self.discriminator(made.detach())
            fooled = self._contest(functional_call(self.discriminator, fixed, made), real.detach())
            terms["adversarial"] = self._recipe.adversarial_loss * fooled
            terms["discriminator"] = self._contest(real, fake)
        return terms

    def _contest(self, real: Tensor, fake: Tensor) -> Tensor:
        """The cost of not calling the first logits real and the second fake, by the network's own paper."""
        if self._recipe.network == "rtfve":
            return ((real - 1).square().mean() + fake.square().mean()) / 2
        if self._recipe.network == "esrgan":
            real, fake = real - fake.mean(), fake - real.mean()
        return (functional.softplus(-real).mean() + functional.softplus(fake).mean()) / 2
