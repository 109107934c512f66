"""A method's gain over bicubic for each kind of face and of damage, and how it shifts skin tone."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from facesr.core.arrays import Floats
from facesr.research.evaluation.bursts import Attempt
from facesr.research.evaluation.pictures import skin_colour

_SIZES_PX = (12, 20, 32, 64)
_RATE_FACTORS = (0, 20, 26, 32)
_LIGHTNESS = (0, 35, 50, 65)
_CODECS = {"h264": "H.264", "hevc": "H.265", "mpeg4": "MPEG-4", "jpeg": "JPEG"}
_LEAST_CHROMA = 2


def _band(value: float, starts: tuple[int, ...]) -> tuple[int, str]:
    at = max(int(np.searchsorted(starts, value, "right")) - 1, 0)
    return at, f"{starts[at]} to {starts[at + 1] - 1}" if at + 1 < len(starts) else f"{starts[at]} and over"


def _groups(attempt: Attempt) -> Iterator[tuple[int, int, str]]:
    """Each with its place in the table. Size and codec come from the notes that `facesr dataset` writes."""
    notes = attempt.notes
    if notes.get("face_px", "").isdecimal():
        at, words = _band(int(notes["face_px"]), _SIZES_PX)
        yield 0, at, f"Face, px: {words}"
    if notes.get("codec") in ("h264", "hevc") and notes.get("level", "").isdecimal():
        at, words = _band(int(notes["level"]), _RATE_FACTORS)
        yield 1, at, f"CRF: {words}"
    if codec := _CODECS.get(notes.get("codec", "")):
        yield 2, 0, codec
    lightness, *colour = skin_colour(attempt.label)
    at, words = _band(lightness, _LIGHTNESS)
    yield (3, at, f"Skin, L*: {words}") if np.hypot(*colour) > _LEAST_CHROMA else (4, 0, "Grey or infra-red")


def _signed(values: Floats) -> str:
    return " ".join(f"{value:+.1f}" for value in values)


def by_group(made: Iterable[Attempt], method: str) -> list[dict[str, object]]:
    gathered: dict[tuple[int, int, str], list[Floats]] = {}
    for attempt in made:
        ours, plain = attempt.made[method], attempt.made["bicubic"]
        gain = cv2.PSNR(ours, attempt.label) - cv2.PSNR(plain, attempt.label)
        shifts = [skin_colour(picture) - skin_colour(attempt.label) for picture in (ours, plain)]
        for group in _groups(attempt):
            gathered.setdefault(group, []).append(np.hstack([gain, *shifts]))
    return [
        {
            "group": group[2],
            "bursts": len(rows),
            "over bicubic, dB": f"{np.mean(rows, axis=0)[0]:+.2f}",
            "worse than bicubic": sum(row[0] < 0 for row in rows),
            "skin from the truth, L* a* b*": _signed(np.mean(rows, axis=0)[1:4]),
            "bicubic's": _signed(np.mean(rows, axis=0)[4:]),
        }
        for group, rows in sorted(gathered.items())
    ]
