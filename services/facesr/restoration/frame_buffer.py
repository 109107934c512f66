"""A track's frame buffer. It holds a bounded number of crops, and the best burst among them so far."""

from collections import deque
from dataclasses import replace

from facesr.core.arrays import Floats
from facesr.core.bursts import MAX_FRAMES, Burst, FaceCrop, better_burst
from facesr.core.frames import Frame
from facesr.restoration import quality
from facesr.restoration.settings import SELECTION, SelectionSettings


def crop_face(
    frame: Frame, box: Floats, score: float, weight: float, settings: SelectionSettings = SELECTION
) -> FaceCrop:
    """Cut a square around the box and score it.

    `weight` is the product of the quality factors that the crop itself does not show, such as pose.
    """
    x1, y1, x2, y2 = box.tolist()
    side = 2 * round(max(x2 - x1, y2 - y1) * settings.context / 2)
    left, top = round((x1 + x2 - side) / 2), round((y1 + y2 - side) / 2)
    crop = FaceCrop.cut(frame, box, (left, top, left + side, top + side), score)
    face = crop.rgb[int(y1) - top : int(y2) + 1 - top, int(x1) - left : int(x2) + 1 - left]
    return replace(crop, quality=score * weight * quality.detail(face, settings))


class FrameBuffer:
    """Takes the crops of one tracklet, so a burst never spans a break in tracking."""

    def __init__(self, settings: SelectionSettings = SELECTION) -> None:
        self.best: Burst | None = None
        self._settings = settings
        self._crops: deque[FaceCrop] = deque()
        self._untried = 0
        """This many of the latest crops wait for their later neighbours before they are tried as anchors."""

    def add(self, crop: FaceCrop) -> None:
        self._crops.append(crop)
        self._untried += 1
        reach = min(self._settings.reach, self._settings.buffer_bytes // crop.rgb.nbytes // 2)
        self._try_anchors(leave=reach)
        while len(self._crops) > 2 * reach:
            self._crops.popleft()

    @property
    def is_improving(self) -> bool:
        """One of the latest crops may yet anchor a better burst."""
        best = self.best.quality if self.best else -1
        return any(self._crops[-back].anchor_quality > best for back in range(1, self._untried + 1))

    def update_best(self) -> None:
        """Try the latest crops as anchors now. They are tried again when their later neighbours come."""
        untried = self._untried
        self._try_anchors(leave=0)
        self._untried = untried

    def _try_anchors(self, leave: int) -> None:
        while self._untried > leave:
            position = len(self._crops) - self._untried
            self._untried -= 1
            if self.best is None or self._crops[position].anchor_quality > self.best.quality:
                self.best = better_burst(self.best, self._burst_around(position))

    def _burst_around(self, anchor_position: int) -> Burst:
        anchor = self._crops[anchor_position]
        neighbours = [
            crop
            for position, crop in enumerate(self._crops)
            if abs(position - anchor_position) <= self._settings.reach
            and crop.time.index != anchor.time.index
            and crop.quality >= self._settings.min_quality_share * anchor.quality
        ]
        neighbours.sort(key=lambda crop: -crop.quality / (1 + abs(crop.time.clock_s - anchor.time.clock_s)))
        return Burst((anchor, *neighbours[: MAX_FRAMES - 1]))
