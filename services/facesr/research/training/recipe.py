"""A training run's settings, read from a TOML file. Each kind of recipe knows its network."""

import tomllib
from abc import abstractmethod
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
    ValidationError,
    model_validator,
)
from torch import nn

from facesr.core.bursts import MAX_FRAMES
from facesr.core.errors import SettingsError
from facesr.models.catalogue import Role
from facesr.models.facts import ModelFacts, Pyramid
from facesr.models.shapes import LARGE_CANVASES
from facesr.research.training.data.crops import CropSettings
from facesr.research.training.data.reid_views import SynthesisSettings, ViewSettings
from facesr.research.training.networks import upscalers
from facesr.research.training.networks.efficientnet import STAGES
from facesr.research.training.networks.efficientsrface import DetectorShape, EfficientSRFace
from facesr.research.training.networks.reid import ReidNetwork, ReidShape
from facesr.research.training.networks.rtfve import RTFVE, EnhancerShape
from facesr.research.training.networks.unet_geu2 import RestorerShape, UNetGEU2
from facesr.research.training.shares import Share


class _Recipe(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
    role: ClassVar[Role]

    network: str
    data: dict[str, PositiveFloat] = Field(min_length=1)
    """It names the packed folders under `--data`, each with its share of the samples."""
    steps: PositiveInt
    batch: PositiveInt
    learning_rate: PositiveFloat
    warm_up_steps: PositiveInt = 100
    """The rate rises from zero over this many steps."""
    decay_share: float = Field(default=0.5, gt=0, le=1)
    """The rate is flat, then falls to zero over this last share of the steps."""
    weight_decay: NonNegativeFloat = 0.05
    seed: int = Field(default=0, ge=0)
    compile: bool = False
    """`torch.compile` needs a C++ compiler and a minute or two, and repays it on a long run."""

    @abstractmethod
    def build(self) -> nn.Module: ...

    def facts(self) -> ModelFacts:
        """Return what the export says of itself."""
        return ModelFacts(role=self.role, generative=False)


class DetectorRecipe(_Recipe):
    role = "detector"

    network: Literal["efficientsrface"]
    shape: DetectorShape = DetectorShape()
    phi: NonNegativeFloat = 0.1
    """The weight of the RCAN branch's loss. At 0, the branch is left out."""
    rcan_one_in: PositiveInt = 8
    """The RCAN branch costs half as much as the detector, so it sees only one crop in this many."""
    anchors_per_face: PositiveInt = 6
    usual_face_px: PositiveFloat = 20
    """A face of this size has a weight of 1 in the loss. Larger ones have more, up to 2."""
    crops: CropSettings = CropSettings()
    frozen_stages: int = Field(default=STAGES, ge=0, le=STAGES)
    """B4's first stages keep their ImageNet weights. Training them all is several times slower."""
    teacher_loss: NonNegativeFloat = 0
    """The weight of matching another detector's output at every anchor, labelled or not."""
    teacher: str = "b4"
    """That detector is a shipped one, or the path of an export."""
    teacher_one_in: PositiveInt = 2
    """B4 costs several times as much as the small detector, so it sees only one crop in this many."""

    def build(self) -> EfficientSRFace:
        return EfficientSRFace(self.shape)

    def facts(self) -> ModelFacts:
        finer = Pyramid(step=2, max_face_px=700, tile_px=LARGE_CANVASES[-1][0])
        return ModelFacts(role=self.role, generative=False, pyramid=finer if self.shape.b4 else Pyramid())


class ReidRecipe(_Recipe):
    """Each loss is weighed against the cosine loss's 1."""

    role = "embedder"

    network: Literal["reid"]
    shape: ReidShape = ReidShape()
    teacher_forcing: bool = False
    """Each part of the trunk is given the teacher's features of a sharp face, and learns only its own step.

    That is many times faster than learning end to end, so a new network starts this way.
    """
    views: ViewSettings = ViewSettings()
    non_face_share: float = Field(default=0.08, ge=0, lt=0.5)
    """Half of these views are the detector's false alarms, and half are random background."""
    small_face_share: float = Field(default=0.04, ge=0, lt=0.5)
    """These samples are faces that were too poor for the teacher. They train only the face score."""
    synthesis: SynthesisSettings = SynthesisSettings()
    hint_loss: NonNegativeFloat = 0.5
    """The weight of matching the teacher's inner features, on average over the parts of the trunk."""
    pose_loss: NonNegativeFloat = 2
    ranking_loss: NonNegativeFloat = 0.1
    ranking_scale: PositiveFloat = 16
    """The ranking loss's logits are cosines times this."""
    quality_loss: NonNegativeFloat = 0.5
    face_score_loss: NonNegativeFloat = 0.5

    def build(self) -> ReidNetwork:
        return ReidNetwork(self.shape)


class PictureRecipe(_Recipe):
    """The recipe of a network that makes pictures. Each loss is weighed against the pixel loss's 1."""

    pixel_error_floor: PositiveFloat = 6
    """Below this squared error, which is about 40 dB, a picture's gain counts for little more."""
    feature_loss: NonNegativeFloat = 0
    feature_error_floor: PositiveFloat = 0.3
    face_loss: NonNegativeFloat = 0
    embedder: str = "face-reid"
    """FaceLoss's embedder is a shipped one, or the path of an export."""
    adversarial_loss: NonNegativeFloat = 0

    def facts(self) -> ModelFacts:
        return ModelFacts(role=self.role, generative=self.adversarial_loss > 0)


class BurstRecipe(PictureRecipe):
    paper_weight: PositiveFloat = 1
    """How often a burst of the paper's recipe is drawn, against a CCTV one."""
    uncompressed_share: Share = 0.33
    """How often a CCTV burst is replaced by frames that were never compressed."""


class RestorerRecipe(BurstRecipe):
    role = "restorer"

    network: Literal["unet-geu2"]
    shape: RestorerShape = RestorerShape()
    frames: int = Field(default=MAX_FRAMES, ge=1, le=MAX_FRAMES)
    """The most frames in a training burst."""
    adversarial_loss: Literal[0] = 0
    """A network that makes stills must not invent detail."""

    def build(self) -> UNetGEU2:
        return UNetGEU2(self.shape)

    def facts(self) -> ModelFacts:
        return ModelFacts(role=self.role, generative=False, max_frames=self.frames)


class UpscalerRecipe(BurstRecipe):
    role = "upscaler"

    network: upscalers.Name
    shape: upscalers.UpscalerShape

    @model_validator(mode="before")
    @classmethod
    def _sized(cls, values: dict[str, Any]) -> dict[str, Any]:
        design, shape = upscalers.DESIGNS[values["network"]], values.get("shape", {})
        width, blocks = design.paper if shape == "paper" else design.shipped
        if shape == "paper" or isinstance(shape, dict):
            shape = {"width": width, "blocks": blocks} | ({} if shape == "paper" else shape)
        return values | {"shape": shape}

    def build(self) -> upscalers.Upscaler:
        return upscalers.Upscaler(self.network, self.shape)


class EnhancerRecipe(PictureRecipe):
    role = "enhancer"

    network: Literal["rtfve"]
    shape: EnhancerShape = EnhancerShape()
    patch_cells: PositiveInt = 20
    """The side of a training patch, in cells of 4 px."""
    reference_px: PositiveInt = 96
    """The side of the part of each reference that goes with a patch."""
    face_loss: Literal[0] = 0
    """It trains on patches of a face, which an embedder cannot read."""

    def build(self) -> RTFVE:
        return RTFVE(self.shape)


Recipe = Annotated[
    DetectorRecipe | RestorerRecipe | UpscalerRecipe | EnhancerRecipe | ReidRecipe,
    Field(discriminator="network"),
]
RECIPE: TypeAdapter[Recipe] = TypeAdapter(Recipe)


def read_recipe(path: Path) -> Recipe:
    try:
        return RECIPE.validate_python(tomllib.loads(path.read_text("utf-8-sig")))
    except ValidationError as error:
        raise SettingsError.from_validation(error, str(path)) from error
    except (OSError, ValueError) as error:
        raise SettingsError(f"{path}: {error}") from error
