"""A burst around a box that a person drew."""

from collections.abc import Iterator, Sequence

from facesr import boxes
from facesr.arrays import Floats
from facesr.media.picture import Frame
from facesr.models.shapes import MAX_FRAMES
from facesr.stages.appearance import Template
from facesr.stages.buffer import Burst, View
from facesr.stages.track import CLEAR_LIKENESS, MAX_REACH_PX, is_repeat

REACH = 5
"""Frames on each side of the anchor that the face is followed into."""
_STEP_SIZES = 0.6
"""How far a face may move between frames, in its own size."""


def burst_around(frames: Sequence[Frame], at: int, box: Floats, score: float) -> Burst:
    anchor, template = View.cut(frames[at], box, score, 1), Template(frames[at].picture, box)

    def followed(onward: Sequence[Frame]) -> Iterator[View]:
        """The run ends at the first doubt, as a track's does."""
        last = anchor
        for frame in onward:
            reach_px = min(_STEP_SIZES * float(boxes.size(box)), MAX_REACH_PX)
            found, likeness = template.find(frame.picture, last.box, reach_px)
            if likeness < CLEAR_LIKENESS:
                return
            if frame.moment.index != anchor.moment.index and not is_repeat(
                frame.picture.rgb(*last.crop), last.rgb
            ):
                yield (last := View.cut(frame, found, score, 1))

    company = [*followed(frames[at + 1 :]), *followed(frames[:at][::-1])]
    company.sort(key=lambda view: abs(view.moment.clock_s - anchor.moment.clock_s))
    return Burst((anchor, *company[: MAX_FRAMES - 1]))
