"""Makes synthetic videos of many kinds, in which the number of people is known."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np
from numpy.random import Generator

from facesr.core.arrays import Pixels
from facesr.demo.scene import Cutout, Walker, draw, portraits, room
from facesr.research.evaluation.damage import quiet_options


@dataclass(frozen=True)
class Scene:
    cast: Callable[[Scene, Generator], list[Walker]]
    """Places the people and gives their paths."""
    people: int
    seconds: float = 30
    size: tuple[int, int] = (1280, 720)
    fps: int = 25
    face_px: tuple[float, float] = (18, 44)
    codec: str = "libx264"
    shake_px: float = 0
    """The camera shakes over this distance."""
    rains: bool = False
    repeats: int = 1
    """The video holds the scene this many times over."""
    clips: int = 0
    """If this is set, the footage is a folder of so many videos."""
    distinct_clips: int = 20
    """Only this many of those are rendered, and the others are copies."""

    @property
    def all_people(self) -> int:
        return self.people * self.repeats * (self.clips or 1)


def _tinted_portrait(number: int, rng: Generator) -> Cutout:
    """Return one of the two portraits under a random tint. Consecutive numbers give different people."""
    cutout = portraits()[number % 2]
    tint = [*rng.uniform(0.7, 1) * rng.uniform(0.88, 1, 3), 1]
    return Cutout((cutout.rgba * tint).astype(np.uint8), cutout.face)


def passing(scene: Scene, rng: Generator) -> list[Walker]:
    """Return people who each cross a part of the picture in up to five seconds."""
    (width, height), walk_s = scene.size, min(5, scene.seconds)
    walkers = []
    for number, start_s in enumerate(np.linspace(0, max(scene.seconds - walk_s - 3, 0), scene.people)):
        sizes_px = rng.uniform(*scene.face_px) * rng.uniform(0.8, 1.25, 2)
        x, y = rng.uniform(0.25, 0.75) * width, (0.12 + number * 0.38 % 0.7) * height
        half_px = rng.choice([-1, 1]) * min(0.2 * width, walk_s * sizes_px[0])
        start, end = (
            (start_s, x - half_px, y, sizes_px[0]),
            (start_s + walk_s, x + half_px, y + 12, sizes_px[1]),
        )
        walkers.append(Walker(_tinted_portrait(number, rng), start, end))
    return sorted(walkers, key=lambda walker: walker.start[2])


def standing(scene: Scene, rng: Generator) -> list[Walker]:
    """Return people who stand in rows for the whole scene, and drift a little."""
    side = round(scene.people**0.5)
    walkers = []
    for row, column in np.ndindex(side, side):
        x, y = (np.array([column, row]) + 0.5) / side * scene.size
        size_px, (right, down) = rng.uniform(*scene.face_px), rng.uniform(-1, 1, 2) * (50, 12)
        walkers.append(
            Walker(
                _tinted_portrait(row + column, rng),
                (0, x, y, size_px),
                (scene.seconds, x + right, y + down, size_px),
            )
        )
    return walkers


_SMALL, _FULL_HD = (640, 360), (1920, 1080)
SCENES = {
    "two-seconds": Scene(passing, 2, 2, (854, 480)),
    "street": Scene(passing, 60, size=_FULL_HD),
    "shaking": Scene(passing, 10, shake_px=24),
    "rain": Scene(passing, 10, rains=True),
    "4k": Scene(passing, 6, 12, (3840, 2160), face_px=(30, 90)),
    "h265": Scene(passing, 10, codec="libx265"),
    "100-faces": Scene(standing, 100, 20, _FULL_HD, face_px=(20, 34)),
    "still": Scene(passing, 0, repeats=10),
    "500-clips": Scene(passing, 1, 2, _SMALL, clips=500),
    "6-minutes": Scene(passing, 10, 60, _SMALL, fps=15, repeats=6),
    "hour": Scene(passing, 10, 60, _SMALL, fps=15, repeats=60),
}
CALLS = {
    "short-call": Scene(standing, 1, 2, (512, 512), face_px=(256, 256)),
    "long-call": Scene(standing, 1, 20, (512, 512), face_px=(256, 256)),
}


def footage_path(name: str, folder: Path) -> Path:
    """Return the scene's video or folder. It is rendered on first use, and kept for the next run."""
    scene = (SCENES | CALLS)[name]
    path, partial = folder / (name if scene.clips else f"{name}.mp4"), folder / "partial"
    if not path.exists():
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        for number in range(scene.clips or 1):
            if number < scene.distinct_clips:
                _write(partial / f"{number}.mp4", scene, number)
            else:
                shutil.copy(partial / f"{number % scene.distinct_clips}.mp4", partial / f"{number}.mp4")
        (partial if scene.clips else partial / "0.mp4").rename(path)
    return path


def render_frames(scene: Scene, seed: int = 0) -> Iterator[Pixels]:
    rng, (width, height) = np.random.default_rng(seed), scene.size
    walkers = scene.cast(scene, rng)
    grain = cv2.resize(rng.integers(0, 40, (height // 6, width // 6), np.uint8), scene.size)
    background = cv2.subtract(room(width, height), cv2.cvtColor(grain, cv2.COLOR_GRAY2RGB))
    noise = rng.integers(0, 7, (height + 64, width, 3), np.uint8)
    for index in range(round(scene.seconds * scene.fps)):
        rgb = draw(background, walkers, index / scene.fps)
        if scene.shake_px:
            shift = scene.shake_px * np.sin(index * np.array([0.31, 0.23])) / 2 + rng.normal(0, 1, 2)
            rgb = cv2.warpAffine(
                rgb, np.column_stack([np.eye(2), shift]), scene.size, borderMode=cv2.BORDER_REFLECT
            )
        for x, y in rng.integers(0, scene.size, (600 * scene.rains, 2)).tolist():
            cv2.line(rgb, (x, y), (x + 4, y + 22), (205, 205, 210), 1, cv2.LINE_AA)
        yield cv2.add(rgb, noise[rng.integers(64) :][:height])


def _write(path: Path, scene: Scene, seed: int) -> None:
    options = {"crf": "27", "preset": "veryfast", "g": str(2 * scene.fps), **quiet_options(scene.codec)}
    with av.open(path, "w") as container:
        stream = container.add_stream(scene.codec, scene.fps, options)
        assert isinstance(stream, av.VideoStream)
        stream.cctx.width, stream.cctx.height = scene.size
        frames = (av.VideoFrame.from_ndarray(rgb, "rgb24") for rgb in render_frames(scene, seed))
        packets = [packet for frame in frames for packet in stream.encode(frame)] + stream.encode(None)
        for repeat in range(scene.repeats):
            for packet in packets:
                repeated = av.Packet(bytes(packet))
                repeated.stream, repeated.time_base = stream, packet.time_base
                repeated.is_keyframe = packet.is_keyframe
                repeated.pts, repeated.dts = (
                    (stamp or 0) + repeat * len(packets) for stamp in (packet.pts, packet.dts)
                )
                container.mux(repeated)
