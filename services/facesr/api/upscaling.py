"""Enlarges ready-made bursts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import cv2

from facesr.arrays import Pixels
from facesr.errors import InputError, ModelError, OutputError
from facesr.media.mlfdb import burst_folders, read_burst
from facesr.media.results import writing_to
from facesr.media.stills import encode_png
from facesr.models.catalogue import SHIPPED, find_model
from facesr.models.local import LocalRuntime
from facesr.pipeline import aligned
from facesr.settings import Settings
from facesr.stages.align import SCALE
from facesr.stages.fuse import fuse
from facesr.stages.restore import Restorer

Upscaler = Callable[[Sequence[Pixels], int], Pixels]
"""RGB frames and the anchor's position, to the anchor at twice the size."""

_INTERPOLATIONS = {"bicubic": cv2.INTER_CUBIC, "bilinear": cv2.INTER_LINEAR, "lanczos": cv2.INTER_LANCZOS4}
METHODS = (*_INTERPOLATIONS, "fused", *SHIPPED["restorer"])


@dataclass
class Upscaled:
    written: list[Path] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def upscaler(method: str | None = None) -> Upscaler:
    """`method` is one of `METHODS` or an exported restorer's path; the default is `unet-geu2`."""
    method = method or Settings().restorer
    if method in _INTERPOLATIONS:
        kind = _INTERPOLATIONS[method]
        return lambda frames, anchor: cv2.resize(frames[anchor], None, fx=SCALE, fy=SCALE, interpolation=kind)
    if method not in METHODS and not Path(method).is_file():
        raise ModelError(
            f"there is no method '{method}'; give one of {', '.join(METHODS)}, or an exported .onnx file"
        )
    combine = fuse if method == "fused" else Restorer(LocalRuntime(find_model("restorer", method)))
    return lambda frames, anchor: combine(aligned(frames, anchor)[1])


def upscale(
    bursts: str | PathLike[str],
    out: str | PathLike[str],
    method: str | None = None,
    *,
    on_progress: Callable[[int, int], None] = lambda _done, _total: None,
) -> Upscaled:
    """Write each `bursts/<name>/img_1..7.*` to `out/<name>.png`. A bad burst does not stop the rest."""
    out = Path(out)
    targets = {
        folder: out / f"{folder.name}.png"
        for folder in burst_folders(Path(bursts))
        if folder.resolve() != out.resolve()
    }
    enlarge = upscaler(method)
    with writing_to(out):
        if taken := next((path for path in targets.values() if path.exists()), None):
            raise OutputError(f"{taken} already exists; choose another folder")
        out.mkdir(parents=True, exist_ok=True)
    result, label = Upscaled(), f"Enlarged by facesr: {Path(method or Settings().restorer).name}"
    for done, (folder, target) in enumerate(targets.items(), start=1):
        try:
            png = encode_png(enlarge(*read_burst(folder)), label)
            with writing_to(out):
                target.write_bytes(png)
            result.written.append(target)
        except InputError as error:
            result.failures.append(str(error))
        on_progress(done, len(targets))
    return result
