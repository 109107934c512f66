"""Makes a burst around a box that a person drew."""

from collections.abc import Iterator, Sequence

from facesr.core import boxes
from facesr.core.arrays import Floats
from facesr.core.bursts import MAX_FRAMES, Burst, FaceCrop
from facesr.core.frames import Frame
from facesr.restoration.frame_buffer import crop_face
from facesr.tracking.appearance import Template
from facesr.tracking.settings import TEMPLATE, TemplateSettings
from facesr.tracking.track import is_repeat


def burst_around(
    frames: Sequence[Frame], at: int, box: Floats, score: float, settings: TemplateSettings = TEMPLATE
) -> Burst:
    """Follow the face in `frames[at]` forwards and backwards, each way up to the first doubt."""
    anchor, template = crop_face(frames[at], box, score, 1), Template(frames[at].picture, box)
    radius_px = min(settings.drawn_box_radius * float(boxes.size(box)), settings.max_radius_px)

    def follow(onward: Sequence[Frame]) -> Iterator[FaceCrop]:
        last = anchor
        for frame in onward:
            found, similarity = template.find(frame.picture, last.box, radius_px)
            if similarity < settings.crop_similarity:
                return
            pixels = frame.picture.rgb(*last.window)
            if frame.time.index != anchor.time.index and not is_repeat(
                pixels, last.rgb, settings.repeat_levels
            ):
                yield (last := crop_face(frame, found, score, 1))

    neighbours = [*follow(frames[at + 1 :]), *follow(frames[:at][::-1])]
    neighbours.sort(key=lambda crop: abs(crop.time.clock_s - anchor.time.clock_s))
    return Burst((anchor, *neighbours[: MAX_FRAMES - 1]))
