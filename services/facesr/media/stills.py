"""Reads still pictures as upright 8-bit RGB."""

import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from PIL.TiffImagePlugin import TiffImageFile
from PIL.WebPImagePlugin import WebPImageFile

from facesr.arrays import Pixels, to_pixels
from facesr.errors import InputError
from facesr.media.limits import check_picture_size, check_readable

# Named by their classes, these two are loaded already. Otherwise Pillow loads every format to find them.
FORMATS = ("JPEG", "PNG", "BMP", str(TiffImageFile.format), str(WebPImageFile.format))
_MJPEG_PROBE_BYTES = 16 * 2**20


@dataclass(frozen=True)
class Still:
    rgb: Pixels
    exif_orientation: int
    """The EXIF orientation that was applied; 1 is none."""
    pages: int
    """In the file. Only the first is read."""


def is_still(path: Path) -> bool:
    """Whether the file holds a picture in one of `FORMATS`."""
    try:
        with _open(path) as image:
            return not _is_video(image, path)
    except (UnidentifiedImageError, InputError):
        return False
    except (OSError, ValueError, Image.DecompressionBombError):
        return True  # A damaged or oversized still: `read_still` names the cause.


def _is_video(image: Image.Image, path: Path) -> bool:
    """An animated PNG, or raw MJPEG, which is JPEG files end to end. Pillow would read one frame."""
    if image.format == "JPEG":
        with path.open("rb") as file:
            return file.read(_MJPEG_PROBE_BYTES).count(b"\xff\xd9\xff\xd8\xff") > 1
    return image.format == "PNG" and getattr(image, "is_animated", False)


def read_still(path: Path) -> Still:
    try:
        with _open(path) as image:
            check_picture_size(path, *image.size)
            orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
            # A phone's JPEG holds further copies of the same view, which are not pages.
            pages = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
            return Still(_rgb(ImageOps.exif_transpose(image)), orientation, pages)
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
