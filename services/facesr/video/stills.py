"""Reads still pictures as upright 8-bit RGB, and writes them as PNG."""

import warnings
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, PngImagePlugin, UnidentifiedImageError
from PIL.TiffImagePlugin import TiffImageFile
from PIL.WebPImagePlugin import WebPImageFile

from facesr.core.arrays import Pixels, to_pixels
from facesr.core.errors import InputError, LimitError
from facesr.video.limits import check_picture_size, check_readable

# Named by their classes, these two are loaded already. Otherwise Pillow loads every format to find them.
FORMATS = ("JPEG", "PNG", "BMP", str(TiffImageFile.format), str(WebPImageFile.format))
_MJPEG_PROBE_BYTES = 16 * 2**20
_DAMAGED = (OSError, SyntaxError, ValueError, TypeError, KeyError, Image.DecompressionBombError)
"""What Pillow raises for a damaged file."""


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
    except UnidentifiedImageError, InputError:
        return False
    except _DAMAGED:
        return True  # A damaged or oversized still: `read_still` names the cause.


def _is_video(image: Image.Image, path: Path) -> bool:
    """An animated PNG, or raw MJPEG, which is JPEG files end to end. Pillow would read one frame."""
    if image.format == "JPEG":
        with path.open("rb") as file:
            return file.read(_MJPEG_PROBE_BYTES).count(b"\xff\xd9\xff\xd8\xff") > 1
    return image.format == "PNG" and getattr(image, "is_animated", False)


def read_still(path: Path) -> Still:
    return _read(path, str(path))


def decode_still(data: bytes, label: str, max_side_px: int | None = None) -> Still:
    return _read(BytesIO(data), label, max_side_px)


def encode_png(rgb: Pixels, description: str | None = None) -> bytes:
    notes, encoded = PngImagePlugin.PngInfo(), BytesIO()
    if description:
        notes.add_text("Description", description)
    Image.fromarray(rgb).save(encoded, "PNG", pnginfo=notes, compress_level=1)
    return encoded.getvalue()


def _read(file: Path | BytesIO, label: str, max_side_px: int | None = None) -> Still:
    try:
        with _open(file) as image:
            check_picture_size(label, *image.size)
            if max_side_px and max(image.size) > max_side_px:
                raise LimitError(f"{label}: the limit is {max_side_px} px a side; send a crop of the face")
            orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
            # A phone's JPEG holds further copies of the same view, which are not pages.
            pages = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
            return Still(_rgb(ImageOps.exif_transpose(image)), orientation, pages)
    except UnidentifiedImageError as error:
        raise InputError(f"{label}: not a JPEG, PNG, TIFF, BMP or WebP picture") from error
    except _DAMAGED as error:
        raise InputError(f"{label}: the picture cannot be read ({error})") from error


def _open(file: Path | BytesIO) -> Image.Image:
    if isinstance(file, Path):
        check_readable(file)
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        return Image.open(file, formats=FORMATS)


def _rgb(image: Image.Image) -> Pixels:
    if image.mode.startswith("I;16"):
        # Pillow's own conversion clips 16-bit grey at 255 instead of scaling it.
        image = Image.fromarray(to_pixels(np.asarray(image) / 257))
    elif image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image.convert("RGB"))
