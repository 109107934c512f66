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
class Observation:
    """Where a face was in one frame."""

    time: FrameTime
    box: Floats


@dataclass(frozen=True)
class Absence:
    """A face was not seen between these two frames."""

    left: FrameTime
    back: FrameTime


@dataclass(frozen=True)
class FaceCrop(Observation):
    """An observation, with a copy of the pixels around it."""

    window: Window
    rgb: Pixels
    padded: bool
    """The window reaches past the picture's edge."""
    score: float
    """The score of the face's latest detection."""
    quality: float
    recognisability: float = 1
    """The embedder's rating of the latest view. It helps to choose the anchor, and no other frame."""

    @classmethod
    def cut(cls, frame: Frame, box: Floats, window: Window, score: float, quality: float = 0) -> Self:
        left, top, right, bottom = window
        padded = min(left, top) < 0 or right > frame.picture.width or bottom > frame.picture.height
        return cls(frame.time, box, window, frame.picture.rgb(*window), padded, score, quality)

    @property
    def anchor_quality(self) -> float:
        return self.quality * self.recognisability

    @property
    def box_in_crop(self) -> Floats:
        return self.box - np.tile(self.window[:2], 2)

    @property
    def size_px(self) -> float:
        return float(boxes.size(self.box))


@dataclass(frozen=True)
class Burst:
    """Crops from one tracklet, with the anchor first."""

    crops: tuple[FaceCrop, ...]

    @property
    def quality(self) -> float:
        """The anchor's quality, raised by up to a quarter for having other frames."""
        return self.crops[0].anchor_quality * (0.8 + 0.2 * (len(self.crops) - 1) / (MAX_FRAMES - 1))


def better_burst(first: Burst | None, second: Burst | None) -> Burst | None:
    """Return the burst of higher quality, or the first of two equal ones."""
    return second if second and (first is None or second.quality > first.quality) else first


@dataclass(frozen=True)
class TrackResult:
    """A confirmed track and its best burst. A later result with the same `face_id` replaces this one."""

    burst: Burst
    first: Observation
    last: Observation
    face_id: int = 0
    """Counts a source's faces from 1. A result that did not come from the tracker has 0."""
    track_id: int = 0
    """Counts all of a source's tracks, whether they prove to be faces or not."""
    final: bool = True
    """The track has ended. Every track that gives a result gives a final one."""
    absences: tuple[Absence, ...] = ()
    doubtful: bool = False
    """The embedder's second opinion is that this is no face."""

    @classmethod
    def spanning(cls, burst: Burst, doubtful: bool = False) -> Self:
        """Return a result that lasts from the burst's earliest crop to its latest."""
        crops = sorted(burst.crops, key=lambda crop: crop.time.clock_s)
        return cls(burst, crops[0], crops[-1], doubtful=doubtful)
