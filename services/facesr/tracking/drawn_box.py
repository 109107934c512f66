"""A burst around a box that a person drew."""

from collections.abc import Iterator, Sequence

from facesr.core import boxes
from facesr.core.arrays import Floats
from facesr.core.bursts import MAX_FRAMES, Burst, FaceCrop
from facesr.core.frames import Frame
from facesr.restoration.frame_buffer import crop_face
from facesr.tracking.appearance import Template
from facesr.tracking.track import CLEAR_LIKENESS, MAX_REACH_PX, is_repeat

REACH = 5
"""Frames on each side of the anchor that the face is followed into."""
_STEP_SIZES = 0.6
"""How far a face may move between frames, in its own size."""


def burst_around(frames: Sequence[Frame], at: int, box: Floats, score: float) -> Burst:
    anchor, template = crop_face(frames[at], box, score, 1), Template(frames[at].picture, box)

    def followed(onward: Sequence[Frame]) -> Iterator[FaceCrop]:
        """The run ends at the first doubt, as a track's does."""
        last = anchor
        for frame in onward:
            reach_px = min(_STEP_SIZES * float(boxes.size(box)), MAX_REACH_PX)
            found, likeness = template.find(frame.picture, last.box, reach_px)
            if likeness < CLEAR_LIKENESS:
                return
            if frame.time.index != anchor.time.index and not is_repeat(
                frame.picture.rgb(*last.window), last.rgb
            ):
                yield (last := crop_face(frame, found, score, 1))

    company = [*followed(frames[at + 1 :]), *followed(frames[:at][::-1])]
    company.sort(key=lambda view: abs(view.time.clock_s - anchor.time.clock_s))
    return Burst((anchor, *company[: MAX_FRAMES - 1]))
