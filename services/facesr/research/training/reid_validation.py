"""Scores an embedder on the people whom a re-identification pack holds out."""

from collections.abc import Callable
from itertools import batched

import numpy as np

from facesr.core.arrays import Floats, Indices, Pixels
from facesr.research.training.data.reid_packing import UNKNOWN_PERSON
from facesr.research.training.data.reid_views import PackedCrops, ViewSettings, damaged, framed, middle_of


def repeated_people(crops: PackedCrops) -> Indices:
    """Return the rows of the people who have several pictures."""
    _, people, counts = np.unique(crops.person, return_inverse=True, return_counts=True)
    return np.flatnonzero((counts[people] > 1) & (crops.person != UNKNOWN_PERSON))


def views(crops: PackedCrops, rows: Indices, size_px: int | None = None, margin: float = 1) -> list[Pixels]:
    """Return the crops as they are, or at a size with training's damage, which is the same on every call."""
    tiles, rng = [framed(crops.pixels[row], margin) for row in rows], np.random.default_rng(0)
    if size_px is None:
        return list(map(middle_of, tiles))
    return [
        view
        for few in batched(tiles, 4, strict=False)
        for view in damaged(few, size_px * margin, ViewSettings(), rng)
    ]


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
    references = embed(views(crops, rows))
    return {
        f"tar_{size}px": true_accept_rate(
            *pair_cosines(embed(views(crops, rows, size)), references, crops.person[rows])
        )
        for size in sizes_px
    }
