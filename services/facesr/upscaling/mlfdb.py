"""Bursts in MLFDB's layout: a folder each, with `img_1` to `img_7` in any picture format."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from facesr.core.arrays import Pixels
from facesr.core.errors import InputError
from facesr.video.inputs import natural_order
from facesr.video.stills import encode_png, read_still

MAX_BURST_PX = 1024
_ANCHOR = 4


def burst_folders(root: Path) -> list[Path]:
    if not root.is_dir():
        raise InputError(f"{root}: no such folder")
    folders = sorted((entry for entry in root.glob("[!.]*") if entry.is_dir()), key=natural_order)
    if not folders:
        raise InputError(f"{root}: no bursts here; each is a folder with img_1 to img_7 in it")
    return folders


def read_burst(folder: Path) -> tuple[list[Pixels], int]:
    """The frames in order, and the position of `img_4` among them. The others may be missing."""
    paths: dict[int, Path] = {}
    for path in sorted(folder.iterdir()):
        named = re.fullmatch(r"img_([1-7])\.[^.]+", path.name, re.IGNORECASE)
        if named and paths.setdefault(int(named[1]), path) != path:
            raise InputError(f"{folder}: there are two files named img_{named[1]}; remove one")
    if _ANCHOR not in paths:
        raise InputError(f"{folder}: img_{_ANCHOR}, the frame to enlarge, is missing")
    frames = []
    for number in sorted(paths):
        frames.append(read_still(paths[number]).rgb)
        if max(frames[-1].shape) > MAX_BURST_PX:
            raise InputError(
                f"{paths[number]}: a burst's frames are face crops of at most {MAX_BURST_PX} px a side"
            )
    return frames, sorted(paths).index(_ANCHOR)


def read_label(folder: Path, anchor: Pixels) -> Pixels:
    label = read_still(next(folder.glob("label.*"), folder / "label.png")).rgb
    if label.shape[:2] != (2 * anchor.shape[0], 2 * anchor.shape[1]):
        raise InputError(f"{folder}: the label must be twice the size of img_{_ANCHOR}")
    return label


def read_notes(folder: Path) -> dict[str, str]:
    """The `name: value` lines of the burst's `info.txt`, if it has one."""
    text = (folder / "info.txt").read_text("utf-8", "replace") if (folder / "info.txt").exists() else ""
    return dict(re.findall(r"^(\w+): *(.*?)\s*$", text, re.MULTILINE))


def write_burst(folder: Path, frames: Sequence[Pixels], label: Pixels, notes: Mapping[str, str]) -> None:
    folder.mkdir(parents=True)
    for name, rgb in [*((f"img_{i}", frame) for i, frame in enumerate(frames, start=1)), ("label", label)]:
        (folder / f"{name}.png").write_bytes(encode_png(rgb))
    (folder / "info.txt").write_text("".join(f"{name}: {value}\n" for name, value in notes.items()), "utf-8")
