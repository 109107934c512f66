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
from facesr.models.facts import read_facts
from facesr.models.local import LocalRuntime
from facesr.restoration.align import SCALE
from facesr.restoration.fuse import fuse
from facesr.restoration.restorer import Restorer, tiled
from facesr.restoration.still import aligned

_INTERPOLATIONS = {"bicubic": cv2.INTER_CUBIC, "bilinear": cv2.INTER_LINEAR, "lanczos": cv2.INTER_LANCZOS4}
_FILTERED = "unet-geu-filter"
METHODS = (*_INTERPOLATIONS, "fused", *SHIPPED["upscaler"], _FILTERED, "unet-geu2")
_STRIDE_PX = 8
"""The U-Nets need an input whose sides are multiples of this."""

_Enlarge = Callable[[Sequence[Pixels], int], Pixels]


@dataclass(frozen=True)
class Upscaler:
    name: str
    enlarge: _Enlarge
    generative: bool = False
    """Whether the model was trained with an adversarial loss, and so invents detail."""

    @property
    def label(self) -> str:
        return f"{self.name} (generative)" if self.generative else self.name

    def __call__(self, frames: Sequence[Pixels], anchor: int) -> Pixels:
        """Return `frames[anchor]` at twice its size. The frames and the result are RGB."""
        return self.enlarge(frames, anchor)


def upscaler(method: str | None = None) -> Upscaler:
    """Load one of `METHODS`, or the exported model at a path. The default is `unet-geu2`."""
    method = method or Settings().restorer
    if method in _INTERPOLATIONS:
        return Upscaler(method, lambda frames, anchor: _interpolate(frames[anchor], method))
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
    name, facts = Path(method).name, read_facts(path)
    if facts.role == "upscaler":
        runtime = LocalRuntime(Model(name, facts.role, path))
        return Upscaler(name, partial(_run_unaligned, runtime), facts.generative)
    restore = Restorer(LocalRuntime(Model(name, "restorer", path)))
    return Upscaler(name, lambda frames, anchor: restore(aligned(frames, anchor)[1]))


def _interpolate(frame: Pixels, method: str) -> Pixels:
    return cv2.resize(frame, None, fx=SCALE, fy=SCALE, interpolation=_INTERPOLATIONS[method])


def _run_unaligned(runtime: LocalRuntime, frames: Sequence[Pixels], anchor: int) -> Pixels:
    """Run one of the MLFDB paper's networks, which take unaligned frames with the anchor first.

    The anchor stands in for a frame that is missing, or of another size.
    """
    first = frames[anchor]
    others = [frame for index, frame in enumerate(frames) if index != anchor and frame.shape == first.shape]

    def correct(burst: Pixels) -> Floats:
        _, height, width, _ = burst.shape
        padding = ((0, 0), (0, -height % _STRIDE_PX), (0, -width % _STRIDE_PX), (0, 0))
        correction = runtime({"burst": np.pad(burst, padding, "symmetric")[None]})[0]
        return correction[: height * SCALE, : width * SCALE]

    burst = np.stack([first, *others, *[first] * MAX_FRAMES][:MAX_FRAMES])
    return to_pixels(_interpolate(first, "bicubic") + tiled(burst, correct, SCALE))
