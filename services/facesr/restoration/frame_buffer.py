"""A track's frame buffer: bounded, and holding the best burst so far as copies of crops."""

from collections import deque
from dataclasses import replace

from facesr.core.arrays import Floats
from facesr.core.bursts import MAX_FRAMES, Burst, FaceCrop
from facesr.core.frames import Frame
from facesr.restoration import quality

CONTEXT = 1.5
_REACH = 5
"""A burst is drawn from this many views on each side of its anchor."""
_COMPANY_SHARE = 0.6
"""A view much poorer than the anchor is turned, blurred or covered, and is left out."""
_RUN_BYTES = 2**20
"""Bounds the views that one track holds. A face over about 130 px gets fewer frames, and needs fewer."""


def crop_face(frame: Frame, box: Floats, score: float, worth: float) -> FaceCrop:
    """`worth` is the product of the quality factors that do not come from the crop itself."""
    x1, y1, x2, y2 = box.tolist()
    side = 2 * round(max(x2 - x1, y2 - y1) * CONTEXT / 2)
    left, top = round((x1 + x2 - side) / 2), round((y1 + y2 - side) / 2)
    crop = FaceCrop.cut(frame, box, (left, top, left + side, top + side), score)
    face = crop.rgb[int(y1) - top : int(y2) + 1 - top, int(x1) - left : int(x2) + 1 - left]
    return replace(crop, quality=score * worth * quality.detail(face))


class FrameBuffer:
    def __init__(self) -> None:
        self.best: Burst | None = None
        self._run: deque[FaceCrop] = deque()
        self._waiting = 0
        """Views at the end of the run that have not yet been tried as an anchor."""

    def add(self, view: FaceCrop) -> None:
        """Add the next view of an unbroken run."""
        self._run.append(view)
        self._waiting += 1
        reach = min(_REACH, _RUN_BYTES // view.rgb.nbytes // 2)
        self._try_anchors(leave=reach)
        while len(self._run) > 2 * reach:
            self._run.popleft()

    @property
    def is_improving(self) -> bool:
        """One of the latest views may yet anchor a better burst."""
        best = self.best.quality if self.best else -1
        return any(self._run[-back].quality > best for back in range(1, self._waiting + 1))

    def settle(self) -> None:
        """Bring `best` up to date with the views so far."""
        waiting = self._waiting
        self._try_anchors(leave=0)
        self._waiting = waiting

    def end_run(self) -> None:
        """The face was lost. No later view will share a burst with an earlier one."""
        self._try_anchors(leave=0)
        self._run.clear()

    def offer(self, burst: Burst | None) -> None:
        if burst and (self.best is None or burst.quality > self.best.quality):
            self.best = burst

    def _try_anchors(self, leave: int) -> None:
        while self._waiting > leave:
            at = len(self._run) - self._waiting
            self._waiting -= 1
            anchor = self._run[at]
            if self.best is None or anchor.quality > self.best.quality:
                near = [
                    view
                    for place, view in enumerate(self._run)
                    if abs(place - at) <= _REACH
                    and view.time.index != anchor.time.index
                    and view.quality >= _COMPANY_SHARE * anchor.quality
                ]
                near.sort(key=lambda view: -view.quality / (1 + abs(view.time.clock_s - anchor.time.clock_s)))
                self.offer(Burst((anchor, *near[: MAX_FRAMES - 1])))
