"""Makes training bursts from portraits, by the MLFDB paper's recipe and by a CCTV one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from numpy.random import Generator

from facesr.core import boxes
from facesr.core.arrays import Floats, Pixels
from facesr.core.bursts import MAX_FRAMES
from facesr.research.evaluation import damage
from facesr.research.training.data.portraits import WINDOW, Portrait
from facesr.research.training.data.shards import Record
from facesr.restoration.align import SCALE, align

BURST_PX = 32
Kind = Literal["mixed", "paper", "cctv"]
_INTERPOLATIONS = (cv2.INTER_NEAREST, cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_LANCZOS4)
_SCENE_PX = 48
_OVERSAMPLING = 4


@dataclass(frozen=True)
class Burst:
    frames: list[Pixels]
    label: Pixels
    """The middle frame, sharp and at twice the size."""
    notes: dict[str, str]
    """They say how the burst was made."""
    face: Floats | None = None
    """The face's box, if the face fills only a small part of the frame."""
    anchor: int = MAX_FRAMES // 2

    def packed(self) -> Record:
        """Return the frames that align (anchor first), their warps, and the label."""
        alignment = align(self.frames, self.anchor, self.face)
        return {
            "frames": np.stack(self.frames)[alignment.positions],
            "warps": alignment.warps.astype(np.float32),
            "flows": alignment.flows,
            "label": self.label,
            "paper": np.array(self.notes["recipe"] == "paper"),
        }


def make_burst(portrait: Portrait, recipe: Kind, rng: Generator, paper_share: float = 0.3) -> Burst:
    """Make a burst. The `mixed` recipe makes `paper_share` of its bursts by the paper's."""
    paper = rng.random() < {"mixed": paper_share, "paper": 1, "cctv": 0}[recipe]
    return (_paper_burst if paper else _cctv_burst)(portrait, rng)


def _shrunk(picture: Pixels, side_px: int, interpolation: int = cv2.INTER_AREA) -> Pixels:
    return cv2.resize(picture, (side_px, side_px), interpolation=interpolation)


def _paper_burst(portrait: Portrait, rng: Generator) -> Burst:
    """Make a burst with a fixed box, one random interpolation and one JPEG quality of 30 to 90."""
    side_px = int(boxes.extent(portrait.face).max() * rng.uniform(0.95, 1.35))
    middle = boxes.centre(portrait.face) + rng.normal(0, 0.03 * side_px, 2)
    first = rng.integers(2, WINDOW - MAX_FRAMES - 1)
    steps = range(first, first + MAX_FRAMES)
    sharp = _render(portrait, steps, middle, 1.0, np.zeros((MAX_FRAMES, 2)), side_px, rng)
    interpolation, quality = int(rng.choice(_INTERPOLATIONS)), int(rng.integers(30, 91))
    frames = [damage.jpeg(_shrunk(frame, BURST_PX, interpolation), quality) for frame in sharp]
    face_px = float(boxes.size(portrait.face)) * BURST_PX / side_px
    notes = {"recipe": "paper", "face_px": f"{face_px:.0f}", "codec": "jpeg", "level": str(quality)}
    return Burst(frames, _shrunk(sharp[MAX_FRAMES // 2], BURST_PX * SCALE), notes)


def _cctv_burst(portrait: Portrait, rng: Generator) -> Burst:
    """Make a burst of a moving face of 12 px and up, through a lens, a sensor, an encoder and a shaky box."""
    source_px = float(boxes.size(portrait.face))
    face_px = float(
        rng.choice([rng.uniform(12, 22), rng.uniform(21, 31), rng.uniform(31, 128)], p=[0.18, 0.62, 0.2])
    )
    # The label must hold more detail than the frames. A large face needs less to spare.
    face_px = min(face_px, source_px / (2.8 if face_px < 64 else 2.1))
    offset = rng.normal(0, 1, 2) + rng.uniform(-0.5, 0.5, 2) * max(face_px - 26, 0)
    middle = boxes.centre(portrait.face) + offset * source_px / face_px
    velocity = rng.normal(0, rng.choice([0.1, 0.5, 1.0]), 2)
    time = np.arange(WINDOW)[:, None] - (WINDOW - 5)
    path = velocity * time + rng.uniform(0, 0.8) * np.sin(0.5 * time + rng.uniform(0, 7, 2))
    path = np.clip(path - path[WINDOW - 5], -20, 20) + rng.uniform(-3, 3, 2)
    zoom = _OVERSAMPLING * face_px / source_px
    sharp = _render(
        portrait, range(WINDOW), middle, zoom, path * _OVERSAMPLING, _SCENE_PX * _OVERSAMPLING, rng
    )
    high_resolution = [_shrunk(frame, _SCENE_PX * SCALE) for frame in sharp]
    recorded, codec, level = _recorded(high_resolution, velocity, face_px, rng)

    # The encoder needs a few frames to settle, so the burst is late in the window.
    anchor = WINDOW - 5
    chosen = np.arange(anchor - 3, anchor + 4)
    if rng.random() < 0.4:
        others = np.delete(np.arange(WINDOW), anchor)[3:]
        chosen = np.insert(rng.choice(others, MAX_FRAMES - 1, replace=False), 3, anchor)
    slack = _SCENE_PX - BURST_PX
    corners = np.clip(np.rint(slack / 2 + path + rng.uniform(-1, 1, path.shape)), 0, slack).astype(int)
    frames = [recorded[i, y : y + BURST_PX, x : x + BURST_PX] for i in chosen for x, y in [corners[i]]]
    x, y = corners[anchor] * SCALE
    label = high_resolution[anchor][y : y + BURST_PX * SCALE, x : x + BURST_PX * SCALE]
    face = boxes.around(np.full(2, BURST_PX / 2), face_px * 1.2) if face_px < 21 else None
    return Burst(
        frames, label, {"recipe": "cctv", "face_px": f"{face_px:.0f}", "codec": codec, "level": level}, face
    )


def _recorded(
    high_resolution: list[Pixels], velocity: Floats, face_px: float, rng: Generator
) -> tuple[Pixels, str, str]:
    """Return the frames as a recorder stores them, with its codec and that codec's level of quality."""
    clean = rng.random() < 0.08
    blur_px = 0 if clean else rng.uniform(0, 0.9) * max(1.0, face_px / 32)
    smear_px = np.hypot(*velocity) * rng.uniform(0.2, 1.0) * (rng.random() < 0.5)
    frames = np.stack([damage.blur(frame, blur_px * SCALE) for frame in high_resolution])
    if smear_px > 0.4:
        angle = float(np.arctan2(velocity[1], velocity[0]))
        frames = np.stack([damage.smear(frame, smear_px * SCALE, angle) for frame in frames])
    frames = np.stack([_shrunk(frame, _SCENE_PX) for frame in frames])
    if rng.random() < 0.15:
        # Most cameras sharpen before they encode.
        amount = rng.uniform(0.3, 1.2)
        frames = np.stack([cv2.addWeighted(f, 1 + amount, damage.blur(f, 1.0), -amount, 0) for f in frames])
    frames = damage.noise(frames, 0.5 if clean else rng.triangular(0, 2, 9), rng)
    kind = 1.0 if clean else rng.random()
    if kind < 0.06:
        quality = int(rng.integers(35, 90))
        return np.stack([damage.jpeg(frame, quality) for frame in frames]), "jpeg", str(quality)
    if kind < 0.14:
        step = str(rng.integers(2, 10))
        return damage.transcode(frames, "mpeg4", {"qmin": step, "qmax": step, "g": "250"}), "mpeg4", step
    options = {
        "crf": str(rng.integers(8, 20) if clean else int(rng.triangular(17, 27, 38))),
        "preset": str(rng.choice(["veryfast", "medium"])),
        "bf": str(rng.choice([0, 3])),
    }
    codec: damage.Codec = "hevc" if kind < 0.26 else "h264"
    return damage.transcode(frames, codec, options), codec, options["crf"]


def _render(
    portrait: Portrait,
    steps: Sequence[int],
    middle: Floats,
    zoom: float,
    path: Floats,
    side_px: int,
    rng: Generator,
) -> list[Pixels]:
    """Return sharp square frames centred on `middle`, magnified by `zoom` and displaced along `path`.

    A still is also given a head's small turns and changes of expression.
    """
    still = len(portrait.frames) == 1
    sources = [portrait.frames[0]] if still else [portrait.frames[step] for step in steps]
    shrink = min(zoom, 1.0)
    tone, grey = damage.tone_curve(rng, strength=0.6), rng.random() < 0.07
    sources = [cv2.resize(s, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA) for s in sources]
    sources = [cv2.LUT(source, tone) for source in sources]
    if grey:
        sources = list(map(damage.grey if rng.random() < 0.5 else damage.infra_red, sources))

    face_px = float(boxes.size(portrait.face)) * zoom
    axis = np.arange(side_px, dtype=np.float32) + 0.5 - side_px / 2
    grid = np.dstack(np.meshgrid(axis * rng.choice([-1, 1]).astype(np.float32), axis))
    mirror = np.array([np.sign(grid[0, -1, 0]), 1])
    motion = rng.uniform(0.1, 1.5) if still else 0.0
    drift, sway = rng.normal(0, 0.004, (2, 2)) * motion, rng.normal(0, 0.006 * face_px, 2) * motion
    deformation: Floats = rng.normal(0, 0.003 * face_px, (6, 6, 2)).astype(np.float32) * np.float32(motion)
    deformation = cv2.resize(deformation, (side_px, side_px), interpolation=cv2.INTER_CUBIC)
    frames = []
    for number, offset in enumerate(path):
        time = number - len(path) * 0.6
        shift = middle * zoom - offset * mirror + sway * time + rng.normal(0, 0.002 * face_px * motion, 2)
        matrix = np.column_stack([np.eye(2) + drift * time, shift]) * shrink / zoom - [0, 0, 0.5]
        where = cv2.transform(cv2.scaleAdd(deformation, time, grid), matrix)
        source = sources[0 if still else number]
        frames.append(cv2.remap(source, where, None, cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT))
    return frames
