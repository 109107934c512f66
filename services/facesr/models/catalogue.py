"""The shipped models, and how a name or a path becomes a model file."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from facesr.core.errors import ModelError

Role = Literal["detector", "restorer", "upscaler", "enhancer", "embedder"]

PIPELINE_ROLES: tuple[Role, ...] = ("detector", "restorer", "embedder")
"""The models that the main job runs. Each has a setting of the same name."""

INPUTS: dict[Role, tuple[str, ...]] = {
    "detector": ("images",),
    "restorer": ("frames", "usable"),
    "upscaler": ("burst",),
    "enhancer": ("references", "frame", "warped", "features", "places"),
    "embedder": ("crops",),
}
OUTPUT: dict[Role, str] = {
    "detector": "predictions",
    "restorer": "correction",
    "upscaler": "correction",
    "enhancer": "correction",
    "embedder": "descriptions",
}
DESCRIBED = "described"
"""The enhancer's other output: the `features` of its `references`."""
GENERATIVE = "generative"
"""The metadata entry of a model that was trained with an adversarial loss."""
FACTS = "facts"
"""The metadata entry that states a model's `ModelFacts`."""
RANGES = "input_ranges"
"""The metadata entry of a model that can run in 8 bits."""

_UPSCALERS = ("srcnn", "espcn", "fsrcnn", "edsr", "srgan", "esrgan", "unet-resblock", "unet-geu", "unet-geu3")
SHIPPED: dict[Role, dict[str, str]] = {
    "detector": {"small": "efficientsrface-small", "b4": "efficientsrface-b4"},
    "restorer": {"unet-geu2": "unet-geu2"},
    "upscaler": {name: name for name in _UPSCALERS},
    "enhancer": {"rtfve": "rtfve"},
    "embedder": {"face-reid": "face-reid"},
}
"""By role, each name that users give, with its folder in the model repository."""


@dataclass(frozen=True)
class Model:
    name: str
    role: Role
    path: Path
    card: Path | None = None
    """The model card, which only a shipped model has."""

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.path.read_bytes()).hexdigest()


def repository() -> Path:
    """Return the model repository. It is inside the package in a wheel, and at the top of a checkout."""
    package = Path(__file__).resolve().parents[1]
    bundled = package / "model_repository"
    return bundled if bundled.is_dir() else package.parents[1] / "model_repository"


def find_model(role: Role, choice: str) -> Model:
    if name := SHIPPED[role].get(choice):
        return Model(name, role, repository() / name / "1" / "model.onnx", repository() / name / "README.md")
    path = Path(choice)
    if not path.is_file():
        names = ", ".join(SHIPPED[role])
        raise ModelError(f"there is no {role} '{choice}'; give one of {names}, or an exported .onnx file")
    return Model(path.name, role, path)
