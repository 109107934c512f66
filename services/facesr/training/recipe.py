"""A training run's settings, read from a TOML file."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, TypeAdapter, ValidationError

from facesr.errors import SettingsError
from facesr.training.networks.efficientsrface import DetectorShape
from facesr.training.networks.unet_geu2 import RestorerShape


class _Recipe(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    data: dict[str, PositiveFloat] = Field(min_length=1)
    """Packed folders under `--data`, each with its share of the samples."""
    steps: PositiveInt
    batch: PositiveInt
    learning_rate: PositiveFloat
    decay_share: float = Field(default=0.5, gt=0, le=1)
    """The rate is flat, then falls to zero over this last share of the steps."""
    weight_decay: float = Field(default=0.05, ge=0)
    seed: int = Field(default=0, ge=0)
    compile: bool = False
    """`torch.compile` needs a C++ compiler and a minute or two, and repays it on a long run."""


class DetectorRecipe(_Recipe):
    network: Literal["efficientsrface"]
    shape: DetectorShape = DetectorShape()
    phi: float = Field(default=0.1, ge=0)
    """Weight of the RCAN branch's loss; 0 leaves the branch out."""


class RestorerRecipe(_Recipe):
    network: Literal["unet-geu2"]
    shape: RestorerShape = RestorerShape()
    paper_weight: PositiveFloat = 1
    """How often a burst of the paper's recipe is drawn, against a CCTV one."""


Recipe = Annotated[DetectorRecipe | RestorerRecipe, Field(discriminator="network")]
RECIPE: TypeAdapter[Recipe] = TypeAdapter(Recipe)


def read_recipe(path: Path) -> Recipe:
    try:
        return RECIPE.validate_python(tomllib.loads(path.read_text("utf-8-sig")))
    except ValidationError as error:
        raise SettingsError.from_validation(error, str(path)) from error
    except (OSError, ValueError) as error:
        raise SettingsError(f"{path}: {error}") from error
