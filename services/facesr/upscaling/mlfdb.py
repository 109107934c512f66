"""Reads and writes bursts in MLFDB's layout: a folder with `img_1` to `img_7` in any picture format."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from facesr.core.arrays import Pixels
from facesr.core.errors import InputError
from facesr.video.inputs import natural_order
from facesr.video.stills import encode_png, read_still

_ANCHOR_NUMBER = 4


def burst_folders(root: Path) -> list[Path]:
    if not root.is_dir():
        raise InputError(f"{root}: no such folder")
    folders = sorted((entry for entry in root.glob("[!.]*") if entry.is_dir()), key=natural_order)
    if not folders:
        raise InputError(f"{root}: no bursts here; each is a folder with img_1 to img_7 in it")
    return folders


def read_burst(folder: Path, max_side_px: int = 1024) -> tuple[list[Pixels], int]:
    """Return the frames in order, and the index of the anchor, `img_4`. The others may be missing.

    A frame with a side over `max_side_px` is refused, because it is a whole picture and not a face crop.
    """
    paths: dict[int, Path] = {}
    for path in sorted(folder.iterdir()):
        named = re.fullmatch(r"img_([1-7])\.[^.]+", path.name, re.IGNORECASE)
        if named and paths.setdefault(int(named[1]), path) != path:
            raise InputError(f"{folder}: there are two files named img_{named[1]}; remove one")
    if _ANCHOR_NUMBER not in paths:
        raise InputError(f"{folder}: img_{_ANCHOR_NUMBER}, the frame to enlarge, is missing")
    frames = []
    for number in sorted(paths):
        frames.append(read_still(paths[number]).rgb)
        if max(frames[-1].shape) > max_side_px:
            raise InputError(
                f"{paths[number]}: a burst's frames are face crops of at most {max_side_px} px a side"
            )
    return frames, sorted(paths).index(_ANCHOR_NUMBER)


def read_label(folder: Path, anchor: Pixels) -> Pixels:
    """Return the ground truth for the anchor, which MLFDB calls the label."""
    label = read_still(next(folder.glob("label.*"), folder / "label.png")).rgb
    if label.shape[:2] != (2 * anchor.shape[0], 2 * anchor.shape[1]):
        raise InputError(f"{folder}: the label must be twice the size of img_{_ANCHOR_NUMBER}")
    return label


def read_notes(folder: Path) -> dict[str, str]:
    """Return the `name: value` lines of the burst's `info.txt`, if it has one."""
    text = (folder / "info.txt").read_text("utf-8", "replace") if (folder / "info.txt").exists() else ""
    return dict(re.findall(r"^(\w+): *(.*?)\s*$", text, re.MULTILINE))


def write_burst(folder: Path, frames: Sequence[Pixels], label: Pixels, notes: Mapping[str, str]) -> None:
    folder.mkdir(parents=True)
    for name, rgb in [*((f"img_{i}", frame) for i, frame in enumerate(frames, start=1)), ("label", label)]:
        (folder / f"{name}.png").write_bytes(encode_png(rgb))
    (folder / "info.txt").write_text("".join(f"{name}: {value}\n" for name, value in notes.items()), "utf-8")
