"""The ways to enlarge a burst: facesr's own, and those that the MLFDB paper compares."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from facesr.core.arrays import Floats, Pixels, to_pixels
from facesr.core.bursts import MAX_FRAMES
from facesr.core.errors import ModelError
from facesr.core.settings import Settings
from facesr.models.catalogue import SHIPPED, Model, find_model
from facesr.models.local import LocalRuntime, inspect
from facesr.restoration.align import SCALE
from facesr.restoration.fuse import fuse
from facesr.restoration.restorer import Restorer, tiled
from facesr.restoration.still import aligned

_INTERPOLATIONS = {"bicubic": cv2.INTER_CUBIC, "bilinear": cv2.INTER_LINEAR, "lanczos": cv2.INTER_LANCZOS4}
_FILTERED = "unet-geu-filter"
METHODS = (*_INTERPOLATIONS, "fused", *SHIPPED["upscaler"], _FILTERED, "unet-geu2")
_MULTIPLE_PX = 8

_Enlarge = Callable[[Sequence[Pixels], int], Pixels]


@dataclass(frozen=True)
class Upscaler:
    name: str
    enlarge: _Enlarge
    generative: bool = False
    """It was trained with an adversarial loss, and invents detail."""

    @property
    def label(self) -> str:
        return f"{self.name} (generative)" if self.generative else self.name

    def __call__(self, frames: Sequence[Pixels], anchor: int) -> Pixels:
        """RGB frames and the anchor's position, to the anchor at twice the size."""
        return self.enlarge(frames, anchor)


def upscaler(method: str | None = None) -> Upscaler:
    """`method` is one of `METHODS` or an exported model's path; the default is `unet-geu2`."""
    method = method or Settings().restorer
    if method in _INTERPOLATIONS:
        return Upscaler(method, lambda frames, anchor: _interpolated(frames[anchor], method))
    if method == "fused":
        return Upscaler(method, lambda frames, anchor: fuse(aligned(frames, anchor)[1]))
    if method == _FILTERED:
        unfiltered = upscaler("unet-geu")
        return Upscaler(
            method, lambda frames, anchor: cv2.GaussianBlur(unfiltered(frames, anchor), (3, 3), 0)
        )
    if method not in (*METHODS, *SHIPPED["restorer"]) and not Path(method).is_file():
        raise ModelError(
            f"there is no method '{method}'; give one of {', '.join(METHODS)}, or an exported .onnx file"
        )
    path = find_model("upscaler" if method in SHIPPED["upscaler"] else "restorer", method).path
    name, (role, generative) = Path(method).name, inspect(path)
    if role == "upscaler":
        return Upscaler(name, partial(_unaligned, LocalRuntime(Model(name, role, path))), generative)
    restore = Restorer(LocalRuntime(Model(name, "restorer", path)))
    return Upscaler(name, lambda frames, anchor: restore(aligned(frames, anchor)[1]))


def _interpolated(frame: Pixels, method: str) -> Pixels:
    return cv2.resize(frame, None, fx=SCALE, fy=SCALE, interpolation=_INTERPOLATIONS[method])


def _unaligned(runtime: LocalRuntime, frames: Sequence[Pixels], anchor: int) -> Pixels:
    """The anchor stands in for a frame that is missing, or of another size."""
    first = frames[anchor]
    others = [frame for place, frame in enumerate(frames) if place != anchor and frame.shape == first.shape]

    def correct(burst: Pixels) -> Floats:
        _, height, width, _ = burst.shape
        padding = ((0, 0), (0, -height % _MULTIPLE_PX), (0, -width % _MULTIPLE_PX), (0, 0))
        return runtime({"burst": np.pad(burst, padding, "symmetric")[None]})[
            0, : height * SCALE, : width * SCALE
        ]

    burst = np.stack([first, *others, *[first] * MAX_FRAMES][:MAX_FRAMES])
    return to_pixels(_interpolated(first, "bicubic") + tiled(burst, correct, SCALE))
