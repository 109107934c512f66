"""What the embedder has said of a track: its best views, and whether they show one face."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated

import cv2
import numpy as np
from pydantic import Field, SkipValidation

from facesr.core import boxes
from facesr.core.arrays import Floats, Pixels
from facesr.core.frames import Picture
from facesr.identity.crops import embedder_crop
from facesr.identity.description import Description, Embed
from facesr.identity.likeness import pair_quality, pooled, standard_score
from facesr.tracking.settings import VIEWS, ViewSettings

_UNDESCRIBED = Description(np.zeros(0), 0, 0)


@dataclass(frozen=True)
class View:
    """One detection, as the embedder is shown it."""

    crop: Pixels
    outfit: Floats
    """The YCrCb colours of the hair and of the clothes. One that is out of the picture is NaN."""
    description: Annotated[Description, SkipValidation, Field(exclude=True)] = _UNDESCRIBED
    """No embedding is ever stored, so a checkpoint's views must be `described` again."""

    @classmethod
    def cut(cls, picture: Picture, box: Floats, settings: ViewSettings = VIEWS) -> View:
        outfit = [_colour(picture, box, part) for part in (settings.hair, settings.clothes)]
        return cls(embedder_crop(picture, box), np.array(outfit))


def described(views: Iterable[View], embed: Embed) -> list[View]:
    views = list(views)
    descriptions = embed([view.crop for view in views]) if views else []
    return [replace(view, description=it) for view, it in zip(views, descriptions, strict=True)]


def _colour(picture: Picture, box: Floats, part: tuple[float, float, float], samples: int = 12) -> Floats:
    (width, top, bottom), (x, y), size_px = part, boxes.centre(box), boxes.size(box)
    region = np.array([x, y, x, y]) + size_px * np.array([-width / 2, top, width / 2, bottom])
    seen = np.rint(np.clip(region, 0, (picture.width, picture.height) * 2))
    if boxes.area(seen) < boxes.area(region) / 2:
        return np.full(3, np.nan)
    rgb = cv2.resize(
        picture.rgb(*seen.astype(int).tolist()), (samples, samples), interpolation=cv2.INTER_NEAREST
    )
    return np.asarray(np.median(cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb), axis=(0, 1)))


@dataclass(frozen=True)
class Views:
    """A track's most recognisable views, best first."""

    best: tuple[View, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.best)

    def __add__(self, other: Views) -> Views:
        return Views(
            tuple(sorted(self.best + other.best, key=lambda it: -it.description.quality)[: VIEWS.kept])
        )

    @cached_property
    def description(self) -> Description:
        return pooled([view.description for view in self.best])

    def face_evidence(self, other: Views, settings: ViewSettings = VIEWS) -> float:
        """Return the log of how much likelier the two faces' likeness is in one person than in two."""
        ours, theirs = self.description, other.description
        quality = pair_quality(ours.quality, theirs.quality)
        score = float(standard_score(float(ours.embedding @ theirs.embedding), quality))
        own_score = settings.own_score_slope * max(float(quality) - settings.blank_quality, 0)
        return settings.face_weight * own_score * (score - settings.camera_score - own_score / 2)

    def outfit_evidence(self, other: Views, settings: ViewSettings = VIEWS) -> float:
        """Return the same for hair and clothes, from the likest views, as a crowd often hides them."""
        ours, theirs = (np.array([view.outfit for view in it.best]) for it in (self, other))
        distances = np.linalg.norm((ours[:, None] - theirs) / settings.outfit_units, axis=3)
        nearest = np.fmin.reduce(distances.reshape(-1, 2))
        return float(np.nansum(np.clip(1 - nearest, -1, 1) * settings.outfit_evidence))
