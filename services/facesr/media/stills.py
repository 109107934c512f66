"""Reads still pictures as upright 8-bit RGB."""

import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from facesr.arrays import Pixels, to_pixels
from facesr.errors import InputError
from facesr.media.limits import check_picture_size, check_readable

FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP")


@dataclass(frozen=True)
class Still:
    rgb: Pixels
    exif_orientation: int
    """The EXIF orientation that was applied; 1 is none."""


def is_still(path: Path) -> bool:
    """Whether the file's content is in one of `FORMATS`."""
    try:
        _open(path).close()
    except (UnidentifiedImageError, InputError):
        return False
    except (OSError, ValueError, Image.DecompressionBombError):
        pass  # A damaged or oversized still: `read_still` names the cause.
    return True


def read_still(path: Path) -> Still:
    try:
        with _open(path) as image:
            check_picture_size(path, *image.size)
            orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
            return Still(_rgb(ImageOps.exif_transpose(image)), orientation)
    except UnidentifiedImageError as error:
        raise InputError(f"{path}: not a JPEG, PNG, TIFF, BMP or WebP picture") from error
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: the picture cannot be read ({error})") from error


def _open(path: Path) -> Image.Image:
    check_readable(path)
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        return Image.open(path, formats=FORMATS)


def _rgb(image: Image.Image) -> Pixels:
    if image.mode.startswith("I;16"):
        # Pillow's own conversion clips 16-bit grey at 255 instead of scaling it.
        image = Image.fromarray(to_pixels(np.asarray(image) / 257))
    elif image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image.convert("RGB"))
