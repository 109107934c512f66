"""A face in one frame, and the burst of such crops that its pictures are made from."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from facesr.core import boxes
from facesr.core.arrays import Floats, Pixels
from facesr.core.frames import Frame, FrameTime

MAX_FRAMES = 7
"""The most frames in a burst, as in the MLFDB paper."""

Window = tuple[int, int, int, int]
"""The left, top, right and bottom edge of a rectangle of pixels."""


@dataclass(frozen=True)
class FaceCrop:
    """One face in one frame."""

    time: FrameTime
    box: Floats
    window: Window
    rgb: Pixels
    padded: bool
    score: float
    """The detector's, when it last saw the face."""
    quality: float

    @classmethod
    def cut(cls, frame: Frame, box: Floats, window: Window, score: float, quality: float = 0) -> Self:
        left, top, right, bottom = window
        padded = min(left, top) < 0 or right > frame.picture.width or bottom > frame.picture.height
        return cls(frame.time, box, window, frame.picture.rgb(*window), padded, score, quality)

    @property
    def box_in_crop(self) -> Floats:
        return self.box - np.tile(self.window[:2], 2)

    @property
    def size_px(self) -> float:
        return float(boxes.size(self.box))


@dataclass(frozen=True)
class Burst:
    """Views from one unbroken run of frames, with the anchor first."""

    crops: tuple[FaceCrop, ...]

    @property
    def quality(self) -> float:
        """The anchor's quality, raised by up to a quarter for having other frames."""
        return self.crops[0].quality * (0.8 + 0.2 * (len(self.crops) - 1) / (MAX_FRAMES - 1))


@dataclass(frozen=True)
class TrackResult:
    """A confirmed track and its best burst. A later passage of the same number replaces this one."""

    number: int
    """Counts the tracks that give passages, from 1."""
    track: int
    """Counts all tracks."""
    first_time_s: float
    last_time_s: float
    burst: Burst
    final: bool
    """The track has ended. Every track that gives a passage gives a final one."""
