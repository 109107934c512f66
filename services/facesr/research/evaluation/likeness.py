"""Scores the embedder, grouping and `compare` on the people whom a re-identification pack holds out."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from facesr.comparison.faces import poorness
from facesr.comparison.matchers import needed_score
from facesr.comparison.settings import COMPARE
from facesr.core.arrays import Floats, Indices
from facesr.core.concurrency import on_every_core
from facesr.core.errors import InputError
from facesr.identity.description import Description
from facesr.identity.embedder import Embedder
from facesr.identity.grouping import Appearance, group
from facesr.identity.likeness import pair_quality, standard_scores
from facesr.identity.settings import LIKENESS
from facesr.research.evaluation.groups import BINS
from facesr.research.evaluation.image_metrics import skin_colour
from facesr.research.training.data.reid_packing import UNKNOWN_PERSON, PackedCrops
from facesr.research.training.data.shards import VALIDATION, read_shards
from facesr.research.training.reid_validation import pair_cosines, repeated_people, true_accept_rate, views
from facesr.tracking.settings import VIEWS

SIZES_PX = (None, 64, 32, 24, 16, 12)
"""None stands for the picture as it is, without damage."""
GALLERY, STRANGERS = 100, 250
Table = list[dict[str, object]]


def likeness_tables(pack: Path, embedder: str) -> Iterator[tuple[str, Table]]:
    """Yield each table with its title."""
    crops, embed = PackedCrops.read(read_shards(pack / VALIDATION)), Embedder.local(embedder)
    known = np.flatnonzero(crops.person != UNKNOWN_PERSON)
    if len(set(crops.person[known])) < 2 or not len(repeated_people(crops)):
        raise InputError(f"{pack} holds out too few people with several pictures")
    described = on_every_core(lambda size: embed(views(crops.pixels[known], size)), SIZES_PX)
    study = Study(crops, known, dict(zip(SIZES_PX, described, strict=True)))
    yield f"{len(study.repeated)} pictures of people with several, against sharp ones:", study.verification()
    yield "The cosines between strangers, by the pair's quality:", study.strangers()
    yield f"`compare`, with {GALLERY} sharp photos:", study.comparison()
    yield f"`people`, in cases of {STRANGERS} strangers:", study.grouping()
    kinds = {
        "small or poor faces": crops.is_face & ~crops.identifiable,
        "the detector's false alarms": crops.false_alarm,
        "random background": ~crops.is_face & ~crops.false_alarm,
    }
    judged = {kind: embed(views(crops.pixels[rows])) for kind, rows in kinds.items() if rows.any()}
    judged = {"portraits": study.described[None]} | judged
    yield "The share of single crops that reach a face score:", [_face_scores(*it) for it in judged.items()]


def _face_scores(kind: str, described: list[Description]) -> dict[str, object]:
    limits, scores = (
        (VIEWS.min_face_score, VIEWS.min_weak_face_score),
        np.array([it.face_score for it in described]),
    )
    return {"crops": kind, "count": len(scores)} | {str(it): _share(scores >= it) for it in limits}


class Study:
    """Holds each known person's pictures, described at each size."""

    def __init__(
        self, crops: PackedCrops, known: Indices, described: dict[int | None, list[Description]]
    ) -> None:
        self.described, self._people = described, crops.person[known]
        self.repeated = np.flatnonzero(np.isin(known, repeated_people(crops)))
        self._firsts = np.random.default_rng(0).permutation(np.unique(self._people, return_index=True)[1])
        """One picture of each person, in no order."""
        lightness = [skin_colour(pixels)[0] for pixels in views(crops.pixels[known])]
        self._skin = np.searchsorted(BINS.skin_lightness, lightness, "right") - 1

    def verification(self) -> Table:
        table, references = Table(), self._embeddings(None, self.repeated)
        for size in SIZES_PX:
            cosines = pair_cosines(
                self._embeddings(size, self.repeated), references, self._people[self.repeated]
            )
            rates = {
                f"true accepts at {it:.1%} false": true_accept_rate(*cosines, it) for it in (0.01, 0.001)
            }
            quality = np.median([it.quality for it in self.described[size]])
            table.append(
                {"px": size or "sharp", "quality": f"{quality:.2f}"}
                | {k: f"{v:.1%}" for k, v in rates.items()}
            )
        return table

    def strangers(self, most: int = 1000) -> Table:
        """`LikenessSettings` is set from this table."""
        rows = self._firsts[:most]
        faces = [self.described[size][row] for size in SIZES_PX for row in rows]
        embeddings, quality = np.array([it.embedding for it in faces]), np.array([it.quality for it in faces])
        people = np.tile(rows, len(SIZES_PX))
        pairs = people[:, None] < people
        cosines, qualities = (
            (embeddings @ embeddings.T)[pairs],
            pair_quality(quality[:, None], quality)[pairs],
        )
        by_quality = {it: cosines[abs(qualities - it) < 0.04] for it in LIKENESS.qualities}
        return [
            {"quality": quality, "pairs": len(it), "mean": f"{it.mean():.3f}", "spread": f"{it.std():.3f}"}
            | {"1 in 10,000 passes": f"{np.quantile(it, 0.9999):.3f}"}
            for quality, it in by_quality.items()
            if len(it)
        ]

    def comparison(self) -> Table:
        """Every gallery of 100 is tried against every stranger to it."""
        table, needed = Table(), needed_score(GALLERY)
        references = self._accepted(None, self._firsts)
        for size in (size for size in SIZES_PX if (size or np.inf) >= COMPARE.min_face_px):
            probes = self._accepted(size, np.arange(len(self._people)))
            passes = standard_scores(self._at(size, probes), self._at(None, references)) >= needed
            same = self._people[probes, None] == self._people[references]
            galleries = np.array_split(np.arange(len(references)), max(len(references) // GALLERY, 1))
            matched = np.concatenate(
                [passes[~same[:, it].any(axis=1)][:, it].any(axis=1) for it in galleries]
            )
            table.append(
                {
                    "px": size or "sharp",
                    "refused": f"{1 - len(probes) / len(self._people):.1%}",
                    "strangers matched": _share(matched),
                    "true matches": _share(passes[same & (probes[:, None] != references)]),
                }
            )
        return table

    def grouping(self) -> Table:
        """Each face is from a source of its own, so nothing but likeness keeps two apart."""
        cases = np.array_split(self._firsts, max(len(self._firsts) // STRANGERS, 1))
        table = Table()
        for size in SIZES_PX:
            row: dict[str, object] = {"px": size or "sharp"}
            row["wrongly merged"] = _share(np.concatenate([self._has_company(size, it) for it in cases]))
            for tone, least in enumerate(BINS.skin_lightness):
                # Strangers of one skin tone are the likeliest to be confused, so a case holds no others.
                alike = self._firsts[self._skin[self._firsts] == tone]
                parts = np.array_split(alike, max(len(alike) // STRANGERS, 1))
                merged = np.concatenate([self._has_company(size, it) for it in parts])
                row[f"{len(alike)} of L* from {least}"] = _share(merged)
            row["rightly merged"] = _share(self._has_company(size, self._two_of_each()))
            table.append(row)
        return table

    def _two_of_each(self) -> Indices:
        people = self._people[self.repeated]
        return np.concatenate([self.repeated[people == person][:2] for person in np.unique(people)])

    def _has_company(self, size: int | None, rows: Indices) -> Indices:
        """Return whether each of these pictures is grouped with another."""
        appearances = [Appearance(it, source, 0, 0) for source, it in enumerate(self._at(size, rows))]
        return np.array([len(person) > 1 for person in group(appearances) for _ in person], bool)

    def _accepted(self, size: int | None, rows: Indices) -> Indices:
        return rows[[not poorness(it) for it in self._at(size, rows)]]

    def _at(self, size: int | None, rows: Indices) -> list[Description]:
        return [self.described[size][row] for row in rows]

    def _embeddings(self, size: int | None, rows: Indices) -> Floats:
        return np.array([it.embedding for it in self._at(size, rows)])


def _share(flags: Indices) -> str:
    return f"{np.mean(flags):.2%}" if len(flags) else "none"
