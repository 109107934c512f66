"""The settings that a user may choose, with their defaults. Each stage keeps its own thresholds."""

from collections.abc import Mapping
from math import inf
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from facesr.core.errors import SettingsError


class Options(BaseModel):
    """The settings that go with the footage, which a server's clients may choose too."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    fps: float | None = Field(default=None, ge=0.01, le=1000)
    """Frame rate of inputs that have no timestamps: raw streams and numbered frames."""
    pixel_aspect: float | None = Field(default=None, ge=0.25, le=4)
    """A video pixel's width over its height, in place of what the file says."""
    max_seconds: float | None = Field(default=None, gt=0)
    """Stop after this much of each video or camera."""
    start_s: float | None = Field(default=None, ge=0)
    end_s: float | None = Field(default=None, gt=0)
    """Search only between these times of each video. Frames keep their numbers and times."""

    looks_per_s: float = Field(default=4, gt=0)
    """Detection passes in each second of media time. A pass searches what has moved."""
    min_score: float = Field(default=0.5, gt=0, lt=1)
    """The detector's score that a face must reach to be reported."""
    min_face_px: float = Field(default=10, ge=4)
    """Smaller faces are not tracked."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.start_s and self.is_over(self.start_s):
            raise ValueError("the start must come before the end")
        return self

    @property
    def time_limit_s(self) -> float:
        """The time at which reading ends, which is infinite if none was set."""
        return min(self.max_seconds or inf, self.end_s or inf)

    def is_over(self, clock_s: float) -> bool:
        return clock_s >= (self.max_seconds or inf) or clock_s > (self.end_s or inf)

    @classmethod
    def of(cls, **values: Any) -> Self:
        """Build the settings from the values that are not None. Raises `SettingsError`."""
        try:
            return cls(**{name: value for name, value in values.items() if value is not None})
        except ValidationError as error:
            raise SettingsError.from_validation(error, "setting") from error

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> Self:
        """Build the settings as `of` does, and ignore the values that are not settings."""
        return cls.of(**{name: value for name, value in values.items() if name in cls.model_fields})


class Settings(Options):
    """A face's size is the side of a square with its box's area."""

    detector: str = "small"
    """A shipped detector's name, or the path of an exported one."""
    restorer: str = "unet-geu2"
    """A shipped restorer's name, or the path of an exported one."""
    embedder: str = "face-reid"
    """The shipped embedder's name, or the path of an exported one."""

    sweep_s: float = Field(default=10, ge=0)
    """The seconds between passes over the whole picture, which find people who stand still."""
    max_gap_s: float = Field(default=2, ge=0)
    """How long a face may be hidden and still continue its track."""
    linger_s: float = Field(default=5, gt=0)
    """On a camera, someone who stays gets a first still after this long."""

    min_restore_px: float = Field(default=12, ge=0)
    """Smaller faces get no `restored` picture: the network has not been trained on any."""
    max_restore_px: float = Field(default=256, gt=0)
    """Larger faces get none either: they are of passport size already, and would take many seconds."""
