"""The losses between a restored picture and the truth. Pictures are (n, height, width, 3) in 0..255."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional

from facesr.models.catalogue import find_model
from facesr.models.shapes import EMBEDDER_CROP_PX, EMBEDDING_DIMENSIONS
from facesr.research.training.networks.critics import VGG, Discriminator
from facesr.research.training.pretrained import load_export, load_timm, stated_recipe
from facesr.research.training.recipe import PictureRecipe, ReidRecipe

VGG_WEIGHTS = "vgg16.safetensors"


def _log_error(first: Tensor, second: Tensor, floor: float) -> Tensor:
    """The log weighs each picture as PSNR does, so the worst ones do not drown the rest."""
    return ((first - second).square().mean((1, 2, 3), dtype=torch.float32) + floor).log().mean() / 2


class _FixedEmbedder(nn.Module):
    """Embeds a picture that its face nearly fills, as a burst's label is."""

    def __init__(self, choice: str) -> None:
        super().__init__()
        path = find_model("embedder", choice).path
        self.network = ReidRecipe.model_validate_json(stated_recipe(path, "reid")).build()
        load_export(self.network.requires_grad_(False).eval(), path)

    def forward(self, pictures: Tensor) -> Tensor:
        crops = functional.interpolate(pictures.permute(0, 3, 1, 2), EMBEDDER_CROP_PX, mode="bilinear")
        return torch.narrow(self.network(crops.permute(0, 2, 3, 1)), 1, 0, EMBEDDING_DIMENSIONS)


class PictureLosses(nn.Module):
    def __init__(self, recipe: PictureRecipe, data: Path) -> None:
        super().__init__()
        self._recipe = recipe
        self.vgg = VGG().requires_grad_(False) if recipe.feature_loss else None
        if self.vgg:
            load_timm(self.vgg.load_timm, data / VGG_WEIGHTS, "vgg16.tv_in1k")
        self.embedder = _FixedEmbedder(recipe.embedder) if recipe.face_loss else None
        self.discriminator = Discriminator() if recipe.adversarial_loss else None

    def forward(self, restored: Tensor, truth: Tensor) -> dict[str, Tensor]:
        terms = {"pixels": _log_error(restored, truth, self._recipe.pixel_error_floor)}
        if self.vgg:
            error = _log_error(self.vgg(restored), self.vgg(truth), self._recipe.feature_error_floor)
            terms["features"] = self._recipe.feature_loss * error
        if self.embedder:
            cosine = (self.embedder(restored) * self.embedder(truth)).sum(dim=1)
            terms["face"] = self._recipe.face_loss * (1 - cosine).mean()
        if self.discriminator:
            # Each side's term moves only its own weights, so one step trains both.
            fixed = {name: weight.detach() for name, weight in self.discriminator.named_parameters()}
            real, fake = self.discriminator(truth), self.discriminator(restored.detach())
            fooled = self._gan_loss(functional_call(self.discriminator, fixed, restored), real.detach())
            terms["adversarial"] = self._recipe.adversarial_loss * fooled
            terms["discriminator"] = self._gan_loss(real, fake)
        return terms

    def _gan_loss(self, real: Tensor, fake: Tensor) -> Tensor:
        """Return the loss, as in the network's paper, for calling the first logits real and the rest fake."""
        if self._recipe.network == "rtfve":
            return ((real - 1).square().mean() + fake.square().mean()) / 2
        if self._recipe.network == "esrgan":
            real, fake = real - fake.mean(), fake - real.mean()
        return (functional.softplus(-real).mean() + functional.softplus(fake).mean()) / 2
