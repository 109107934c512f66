"""Enlarges a folder of ready-made bursts, and writes a picture of each."""

from collections.abc import Callable
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from facesr.core.concurrency import each_or_error
from facesr.core.errors import InputError
from facesr.files import check_new, writing_to
from facesr.upscaling.methods import upscaler
from facesr.upscaling.mlfdb import burst_folders, read_burst
from facesr.video.stills import encode_png


@dataclass
class Upscaled:
    written: list[Path] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    generative: bool = False
    """Whether the method invents detail."""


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
        check_new(*targets.values())
        out.mkdir(parents=True, exist_ok=True)
    result, label = Upscaled(generative=enlarge.generative), f"Enlarged by facesr: {enlarge.label}"

    def write(folder: Path) -> Path:
        png = encode_png(enlarge(*read_burst(folder)), label)
        with writing_to(out):
            targets[folder].write_bytes(png)
        return targets[folder]

    for done, outcome in enumerate(each_or_error(write, targets), start=1):
        if isinstance(outcome, InputError):
            result.failures.append(str(outcome))
        else:
            result.written.append(outcome)
        on_progress(done, len(targets))
    return result
