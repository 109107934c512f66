"""The re-identification network's views of packed crops: loosely framed, shrunk and damaged."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields

import cv2
import numpy as np
from numpy.random import Generator
from pydantic import BaseModel, ConfigDict, NonNegativeFloat, PositiveInt

from facesr.core.arrays import Floats, Indices, Pixels
from facesr.core.errors import InputError
from facesr.identity.crops import resized
from facesr.identity.reid import CROP_PX
from facesr.research.evaluation import damage
from facesr.research.training.data.alignment import similarity
from facesr.research.training.data.faces import MARGIN, SIDE_PX
from facesr.research.training.data.shards import Record
from facesr.research.training.networks import edgeface
from facesr.research.training.shares import Share

_BORDER_PX = 8
"""A view is damaged with this much around it, so that blur and block edges fall as they do in a frame."""
_TILE_PX = CROP_PX + 2 * _BORDER_PX


class ViewSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    sizes_px: tuple[PositiveInt, PositiveInt] = (12, 96)
    """The box's longer side is drawn between these, evenly in its logarithm. Over 64, it counts as 64."""
    box_jitter: NonNegativeFloat = 0.04
    """The standard deviation of the box's position, as a share of its side. Its size varies twice as much."""
    roll_degrees: NonNegativeFloat = 6
    views_per_camera: PositiveInt = 8
    """This many views share one size and one draw of damage, which spreads an encoder's start-up cost."""
    grey_share: Share = 0.12
    covered_share: Share = 0.08
    """How often one side of the face is covered by a patch of another picture."""
    blur_share: Share = 0.4
    smear_share: Share = 0.1
    noise_share: Share = 0.3
    compressed_share: Share = 0.65
    """Half of these are compressed as JPEG, and half as H.264."""


@dataclass(frozen=True)
class PackedCrops:
    """The records of `reid_packing`, joined. Each array has a row for each crop."""

    pixels: Sequence[Pixels]
    side_px: Floats
    landmarks: Floats
    is_face: Indices
    false_alarm: Indices
    person: Indices
    embedded: Indices
    embedding: Floats
    """The teacher's, or zeros where the crop is not `embedded`."""

    @classmethod
    def read(cls, records: Iterable[Record]) -> PackedCrops:
        stacks = list(records)
        if not all("embedded" in stack for stack in stacks):
            raise InputError("the reid network's data must be packed by `facesr dataset reid`")
        arrays = {it.name: np.concatenate([stack[it.name] for stack in stacks]) for it in fields(cls)[1:]}
        known = arrays["embedding"].reshape(-1, edgeface.DIMENSIONS)
        arrays["embedding"] = np.zeros((len(arrays["embedded"]), edgeface.DIMENSIONS), np.float32)
        arrays["embedding"][arrays["embedded"]] = known
        return cls([pixels for stack in stacks for pixels in stack["pixels"]], **arrays)

    def morphed(self, row: int, other: int, weight: float) -> Pixels:
        """Return one face blended with another, which is aligned to it and has this weight."""
        matrix = similarity(self.landmarks[other], self.landmarks[row])
        aligned = cv2.warpAffine(
            self.pixels[other], matrix, (SIDE_PX, SIDE_PX), borderMode=cv2.BORDER_REPLICATE
        )
        return cv2.addWeighted(self.pixels[row], 1 - weight, aligned, weight, 0)


def framed(pixels: Pixels, margin: float = 1, degrees: float = 0, shift_px: Floats | float = 0) -> Pixels:
    """Return a tile of a packed crop, whose middle 64 px show the box widened by `margin`."""
    middle = (SIDE_PX - 1) / 2
    matrix = cv2.getRotationMatrix2D((middle, middle), degrees, CROP_PX * MARGIN / margin / SIDE_PX)
    matrix[:, 2] += np.add(shift_px, (_TILE_PX - 1) / 2 - middle)
    return cv2.warpAffine(pixels, matrix, (_TILE_PX, _TILE_PX), borderMode=cv2.BORDER_REPLICATE)


def varied(pixels: Pixels, cover: Pixels, settings: ViewSettings, rng: Generator) -> Pixels:
    """Return a tile as another box, in other light, would show the crop. `cover` may hide a side of it."""
    zoom, roll, *shift = rng.standard_normal(4)
    jitter = settings.box_jitter
    tile = framed(
        pixels, np.exp(2 * jitter * zoom), settings.roll_degrees * roll, CROP_PX * jitter * np.array(shift)
    )
    if rng.random() < settings.covered_share:
        turns, depth_px = rng.integers(4), _BORDER_PX + rng.integers(CROP_PX // 5, CROP_PX * 2 // 5)
        np.rot90(tile, turns)[:depth_px] = cover[:depth_px, :_TILE_PX]
    tile = cv2.LUT(tile, damage.tone_curve(rng, strength=0.7))
    if rng.random() < settings.grey_share:
        tile = (damage.grey if rng.random() < 0.7 else damage.infra_red)(tile)
    return cv2.flip(tile, 1) if rng.random() < 0.5 else tile


def damaged(tiles: Sequence[Pixels], size_px: float, settings: ViewSettings, rng: Generator) -> list[Pixels]:
    """Return the network's crops of tiles that one camera sees, side by side, with faces of this size."""
    side_px = 2 * round(min(size_px / CROP_PX, 1) * _TILE_PX / 2)
    strip = cv2.resize(np.hstack(tiles), (side_px * len(tiles), side_px), interpolation=cv2.INTER_AREA)
    if rng.random() < settings.blur_share:
        strip = damage.blur(strip, rng.uniform(0.3, 1.1))
    if rng.random() < settings.smear_share:
        strip = damage.smear(strip, rng.uniform(1, 1 + side_px / 10), rng.uniform(0, np.pi))
    if rng.random() < settings.noise_share:
        strip = damage.noise(strip, rng.uniform(1, 9), rng)
    if rng.random() < settings.compressed_share:
        # The padding moves the codec's blocks against the faces.
        top = 2 * int(rng.integers(8))
        padded = cv2.copyMakeBorder(strip, top, 0, 0, 0, cv2.BORDER_REPLICATE)
        if rng.random() < 0.5:
            strip = damage.jpeg(padded, int(rng.integers(30, 90)))[top:]
        else:
            options = {"qp": str(rng.integers(22, 38)), "preset": "veryfast"}
            strip = damage.transcode(padded[None], "h264", options)[0, top:]
    return [middle_of(resized(tile, _TILE_PX)) for tile in np.hsplit(strip, len(tiles))]


def middle_of(tile: Pixels) -> Pixels:
    return tile[_BORDER_PX:-_BORDER_PX, _BORDER_PX:-_BORDER_PX]
