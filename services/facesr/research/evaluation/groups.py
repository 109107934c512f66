"""Breaks down a method's gain over bicubic, and its shift of skin tone, by kind of face and of damage."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from facesr.core.arrays import Floats
from facesr.research.evaluation.bursts import UpscaledBurst
from facesr.research.evaluation.image_metrics import skin_colour

_CODECS = {"h264": "H.264", "hevc": "H.265", "mpeg4": "MPEG-4", "jpeg": "JPEG"}


@dataclass(frozen=True)
class GroupBins:
    """The lower edge of each bin in the table."""

    face_px: tuple[int, ...] = (12, 20, 32, 64)
    rate_factors: tuple[int, ...] = (0, 20, 26, 32)
    skin_lightness: tuple[int, ...] = (0, 35, 50, 65)
    """These are values of CIELAB's L*."""
    min_chroma: float = 2
    """Skin with no more CIELAB chroma than this counts as grey, and is not binned by lightness."""


BINS = GroupBins()


class _Group(NamedTuple):
    """A row of the table. The first two fields sort it."""

    section: int
    position: int
    title: str


def _binned(section: int, name: str, value: float, edges: tuple[int, ...]) -> _Group:
    at = max(int(np.searchsorted(edges, value, "right")) - 1, 0)
    span = f"{edges[at]} to {edges[at + 1] - 1}" if at + 1 < len(edges) else f"{edges[at]} and over"
    return _Group(section, at, f"{name}: {span}")


def _groups_of(burst: UpscaledBurst, bins: GroupBins) -> Iterator[_Group]:
    """Yield the burst's groups. Its size and codec come from the notes that `facesr dataset` writes."""
    notes = burst.notes
    if notes.get("face_px", "").isdecimal():
        yield _binned(0, "Face, px", int(notes["face_px"]), bins.face_px)
    if notes.get("codec") in ("h264", "hevc") and notes.get("level", "").isdecimal():
        yield _binned(1, "CRF", int(notes["level"]), bins.rate_factors)
    if codec := _CODECS.get(notes.get("codec", "")):
        yield _Group(2, 0, codec)
    lightness, *colour = skin_colour(burst.label)
    if np.hypot(*colour) > bins.min_chroma:
        yield _binned(3, "Skin, L*", lightness, bins.skin_lightness)
    else:
        yield _Group(4, 0, "Grey or infra-red")


def _signed(values: Floats) -> str:
    return " ".join(f"{value:+.1f}" for value in values)


def by_group(bursts: Iterable[UpscaledBurst], method: str, bins: GroupBins = BINS) -> list[dict[str, object]]:
    """Return a table's row for each group. The bursts must hold the outputs of `method` and of bicubic."""
    samples: dict[_Group, list[Floats]] = {}
    for burst in bursts:
        output, bicubic = burst.outputs[method], burst.outputs["bicubic"]
        gain_db = cv2.PSNR(output, burst.label) - cv2.PSNR(bicubic, burst.label)
        shifts = [skin_colour(picture) - skin_colour(burst.label) for picture in (output, bicubic)]
        for group in _groups_of(burst, bins):
            samples.setdefault(group, []).append(np.hstack([gain_db, *shifts]))
    return [
        {
            "group": group.title,
            "bursts": len(rows),
            "over bicubic, dB": f"{np.mean(rows, axis=0)[0]:+.2f}",
            "worse than bicubic": sum(row[0] < 0 for row in rows),
            "skin from the truth, L* a* b*": _signed(np.mean(rows, axis=0)[1:4]),
            "bicubic's": _signed(np.mean(rows, axis=0)[4:]),
        }
        for group, rows in sorted(samples.items())
    ]
