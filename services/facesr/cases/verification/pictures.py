"""Compares a stored picture with its rebuild or, where there can be none, with its anchor frame."""

from dataclasses import dataclass
from io import BytesIO

import cv2
import numpy as np
from PIL import Image

from facesr.cases.verification.tolerances import LIKENESS, LikenessTolerances
from facesr.core.arrays import Floats, Pixels
from facesr.core.bursts import FaceCrop
from facesr.core.errors import InputError
from facesr.video.stills import decode_still


@dataclass(frozen=True)
class StoredPicture:
    rgb: Pixels
    label: str | None
    """The description in its metadata, which says that it is enhanced."""

    @classmethod
    def decode(cls, png: bytes) -> StoredPicture:
        """Raises `InputError` unless every viewer shows the file as these pixels."""
        rgb = decode_still(png, "the file").rgb
        with Image.open(BytesIO(png)) as image:
            image.load()
            if (image.format, image.mode) != ("PNG", "RGB") or image.info.keys() - {"Description"}:
                raise InputError("it is not a plain RGB PNG file, as facesr writes them")
            return cls(rgb, image.info.get("Description"))


def pixel_difference(stored: Pixels, rebuilt: Pixels, max_levels: int, min_psnr_db: float) -> str | None:
    """Describe how two pictures differ, unless that is within the limits."""
    if stored.shape != rebuilt.shape:
        return f"it is {_sides(stored)}, and its rebuild {_sides(rebuilt)}"
    apart = cv2.absdiff(stored, rebuilt).max(axis=2)
    most, psnr_db = int(apart.max()), cv2.PSNR(stored, rebuilt)
    if most <= max_levels and psnr_db >= min_psnr_db:
        return None
    y, x = np.unravel_index(apart.argmax(), apart.shape)
    return (
        f"{np.count_nonzero(apart)} of its pixels differ from the rebuild, "
        f"by up to {most} levels at x {x}, y {y} ({psnr_db:.1f} dB)"
    )


def unlikeness(stored: Pixels, anchor: FaceCrop, tolerances: LikenessTolerances = LIKENESS) -> str | None:
    """Say why an enlarged picture cannot have been made from this anchor frame, if it cannot."""
    side = len(anchor.rgb)
    if stored.shape[0] != stored.shape[1] or len(stored) % side:
        return f"it is {_sides(stored)}, which is no enlargement of its crop of {_sides(anchor.rgb)}"
    if (found := likeness(stored, anchor, tolerances)) < tolerances.min_concordance:
        return (
            f"it does not show what frame {anchor.time.index} of the source does "
            f"(their concordance is {found:.3f}, and must be {tolerances.min_concordance})"
        )
    return None


def likeness(stored: Pixels, anchor: FaceCrop, tolerances: LikenessTolerances = LIKENESS) -> float:
    """Return the worse of the concordances with the anchor over the whole crop and within the face."""
    side = max(round(len(anchor.rgb) * min(1, tolerances.compared_px / anchor.size_px)), 1)

    def smooth(rgb: Pixels) -> Floats:
        small = cv2.resize(rgb.astype(np.float32), (side, side), interpolation=cv2.INTER_AREA)
        return cv2.GaussianBlur(cv2.cvtColor(small, cv2.COLOR_RGB2YCrCb), (0, 0), tolerances.blur_px)

    theirs, ours = smooth(stored), smooth(anchor.rgb)
    left, top, right, bottom = (anchor.box_in_crop * side / len(anchor.rgb)).astype(int).clip(0, side - 1)
    parts = np.s_[:, :], np.s_[top : bottom + 1, left : right + 1]
    return min(_concordance(theirs[part], ours[part], tolerances.noise_variance) for part in parts)


def _concordance(first: Floats, second: Floats, noise_variance: float) -> float:
    spread = first.var(axis=(0, 1)).sum() + second.var(axis=(0, 1)).sum() + noise_variance
    return float(1 - np.square(first - second).sum(axis=2).mean() / spread)


def _sides(rgb: Pixels) -> str:
    return f"{rgb.shape[1]} x {rgb.shape[0]} px"
