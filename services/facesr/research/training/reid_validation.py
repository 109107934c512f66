"""Scores an embedder on the people whom a re-identification pack holds out."""

from collections.abc import Callable, Sequence
from itertools import batched

import cv2
import numpy as np
from numpy.random import Generator

from facesr.core.arrays import Floats, Indices, Pixels
from facesr.identity.crops import resized
from facesr.models.shapes import EMBEDDER_CROP_PX
from facesr.research.evaluation import damage
from facesr.research.training.data.reid_packing import MARGIN, SIDE_PX, UNKNOWN_PERSON, PackedCrops
from facesr.research.training.data.reid_views import BORDER_PX, TILE_PX


def repeated_people(crops: PackedCrops) -> Indices:
    """Return the rows of the people who have several pictures."""
    _, people, counts = np.unique(crops.person, return_inverse=True, return_counts=True)
    return np.flatnonzero((counts[people] > 1) & (crops.person != UNKNOWN_PERSON))


def views(packed: Pixels, size_px: int | None = None, margin: float = 1) -> list[Pixels]:
    """Return the crops as they are, or damaged at a size. The damage is the same on every call."""
    middle, rng = (SIDE_PX - 1) / 2, np.random.default_rng(0)
    matrix = cv2.getRotationMatrix2D((middle, middle), 0, EMBEDDER_CROP_PX * MARGIN / margin / SIDE_PX)
    matrix = matrix + np.array([0, 0, (TILE_PX - 1) / 2 - middle])
    tiles = [
        cv2.warpAffine(pixels, matrix, (TILE_PX, TILE_PX), borderMode=cv2.BORDER_REPLICATE)
        for pixels in packed
    ]
    if size_px:
        groups = batched(tiles, 4, strict=False)
        tiles = [tile for few in groups for tile in _damaged(few, size_px * margin, rng)]
    return [tile[BORDER_PX:-BORDER_PX, BORDER_PX:-BORDER_PX] for tile in tiles]


def _damaged(tiles: Sequence[Pixels], size_px: float, rng: Generator) -> list[Pixels]:
    """Return tiles as one camera sees them. Its codecs are real ones, which training only imitates."""
    side_px = 2 * round(min(size_px / EMBEDDER_CROP_PX, 1) * TILE_PX / 2)
    strip = cv2.resize(np.hstack(tiles), (side_px * len(tiles), side_px), interpolation=cv2.INTER_AREA)
    if rng.random() < 0.4:
        strip = damage.blur(strip, rng.uniform(0.3, 1.1))
    if rng.random() < 0.1:
        strip = damage.smear(strip, rng.uniform(1, 1 + side_px / 10), rng.uniform(0, np.pi))
    if rng.random() < 0.3:
        strip = damage.noise(strip, rng.uniform(1, 9), rng)
    if rng.random() < 0.65:
        # The padding moves the codec's blocks against the faces.
        top = 2 * int(rng.integers(8))
        padded = cv2.copyMakeBorder(strip, top, 0, 0, 0, cv2.BORDER_REPLICATE)
        if rng.random() < 0.5:
            strip = damage.jpeg(padded, int(rng.integers(30, 90)))[top:]
        else:
            options = {"qp": str(rng.integers(22, 38)), "preset": "veryfast"}
            strip = damage.transcode(padded[None], "h264", options)[0, top:]
    return [resized(tile, TILE_PX) for tile in np.hsplit(strip, len(tiles))]


def pair_cosines(probes: Floats, references: Floats, people: Indices) -> tuple[Floats, Floats]:
    """Return the cosines between other pictures of one person, and those between strangers."""
    cosines, same = probes @ references.T, people[:, None] == people
    return cosines[same & ~np.eye(len(people), dtype=bool)], cosines[~same]


def true_accept_rate(genuine: Floats, impostors: Floats, false_accept_rate: float = 0.01) -> float:
    """Return the share of genuine scores that pass the threshold which this share of impostors pass."""
    return float(np.mean(genuine > np.quantile(impostors, 1 - false_accept_rate)))


def verification(
    crops: PackedCrops, embed: Callable[[list[Pixels]], Floats], sizes_px: tuple[int, ...] = (16, 32, 64)
) -> dict[str, float]:
    """Return the true accept rate at 1% false accepts, of damaged probes against sharp references."""
    rows = repeated_people(crops)
    if len(set(crops.person[rows])) < 2:
        return {}
    references = embed(views(crops.pixels[rows]))
    return {
        f"tar_{size}px": true_accept_rate(
            *pair_cosines(embed(views(crops.pixels[rows], size)), references, crops.person[rows])
        )
        for size in sizes_px
    }
