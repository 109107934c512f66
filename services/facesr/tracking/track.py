"""One person's passage through the picture."""

from math import hypot

import cv2
import numpy as np

from facesr.core import boxes
from facesr.core.arrays import Floats, Pixels
from facesr.core.frames import Frame, FrameTime
from facesr.restoration import quality
from facesr.restoration.frame_buffer import FrameBuffer, crop_face
from facesr.tracking.appearance import AppearancePatch, Template
from facesr.tracking.hit_counts import HitCounts

_MIN_LIKENESS = 0.72
"""Below this likeness to the last detection, the face is lost. A stranger in its place stays below."""
CLEAR_LIKENESS = 0.8
_WALKING_SPEED = 8.0
"""Face sizes a second, as in a walk across the view."""
_MAX_REACH = 1.5
MAX_REACH_PX = 240
"""Bounds the memory that the search for a very large face takes."""
_REPEAT_LEVELS = 0.3
"""A face that differs from the last view by less than this, on average, shows nothing new."""
_LONGEST_REPEAT_S = 0.5
_REST_S, _SLOW_REST_S = 0.125, 0.3
"""While her views are no better than those that are kept, a face is followed only so often, and at looks."""
_SLOW_SPEED = 0.3
_NEAR_SIZES, _SURE_LIKENESS = 0.08, 0.9
"""A face is most often just where it is expected, and a look there costs half as much."""
_HEADS = 3
_FADE = 0.97


class Track:
    def __init__(self, frame: Frame, box: Floats, serial: int) -> None:
        self.serial = serial
        self.buffer = FrameBuffer()
        self.first: FrameTime = frame.time
        self.last: FrameTime = frame.time
        """When the detector last saw the face."""
        self.latest: FrameTime = frame.time
        """When it was last seen or clearly followed."""
        self.first_box = self.box = self.last_box = box
        self.velocity = np.zeros(2)
        self.in_view = True
        self.alone = True
        """No other face was near when this one was last in view at a look."""
        self.evidence = HitCounts()
        self.number: int | None = None
        """Given when the track's first burst goes out."""
        self.given_out: tuple[float, float] | None = None
        """When a burst last went out, and its quality."""
        self._at_s = self._rest_until_s = frame.time.clock_s
        self._steps = 0
        self._repeated = False
        self._likeness = 1.0
        self._heads: list[tuple[float, AppearancePatch]] = []

    @property
    def size_px(self) -> float:
        return float(boxes.size(self.box))

    @property
    def is_confirmed(self) -> bool:
        """It counts as a face: it has given a still, or the evidence is enough for one."""
        return bool(self.number) or self.evidence.confirms

    def rests_at(self, clock_s: float) -> bool:
        return clock_s < self._rest_until_s

    def expected(self, clock_s: float) -> Floats:
        x, y = (self.velocity * (clock_s - self._at_s)).tolist()
        return self.box + (x, y, x, y)

    def follow(self, frame: Frame) -> None:
        """Move to where the last detection's pixels now are, or lose the face."""
        clock_s, size_px = frame.time.clock_s, self.size_px
        step_s = max(clock_s - self._at_s, 1e-3)
        self._repeated = is_repeat(self._pixels(frame), self._last_pixels)
        if self._repeated:
            # Either the recorder repeated a frame, and she will have moved on, or she has stopped.
            if step_s > _LONGEST_REPEAT_S:
                self.velocity, self._at_s = np.zeros(2), clock_s
            return
        # Until its speed is known, a face could be anywhere that a running person could reach.
        reach = min(_MAX_REACH, 0.08 + step_s * _WALKING_SPEED * (0.4 if self._steps else 2))
        expected, near_px = self.expected(clock_s), _NEAR_SIZES * size_px
        box, likeness = self._template.find(frame.picture, expected, near_px)
        if likeness < _SURE_LIKENESS or abs(box - expected).max() > 0.6 * near_px:
            box, likeness = self._template.find(frame.picture, expected, min(reach * size_px, MAX_REACH_PX))
        if likeness < _MIN_LIKENESS:
            self.lose()
            return
        self._steps += 1
        weight = max(1 / self._steps, min(1.0, step_s / 0.25))
        self.velocity = self.velocity + weight * ((box[:2] - self.box[:2]) / step_s - self.velocity)
        self.box, self._at_s, self._likeness = box, clock_s, likeness

    def lose(self) -> None:
        self.in_view = False
        self.buffer.end_run()

    def sight(self, frame: Frame, box: Floats, score: float, landmarks: Floats, visible: float) -> None:
        """Take the detector's word on where the face is and how it is turned."""
        self.box = self.last_box = box
        self.last, self._likeness = frame.time, 1.0
        self._score, self._pose = score, quality.frontalness(landmarks, box)
        self._template = Template(frame.picture, box)
        # Earlier looks fade, so that those kept follow changes of light and distance.
        faded = [(worth * _FADE, head) for worth, head in self._heads]
        self._head = AppearancePatch(frame.picture, box)
        self._keep_heads([*faded, (score * visible, self._head)])

    def keep_view(self, frame: Frame, visible: float) -> None:
        """End this frame's work, offering it to the buffer if it shows her clearly and anew."""
        if not self._repeated:
            left, top, right, bottom = np.maximum(self.box, 0).astype(int).tolist()
            self._window = np.s_[top : bottom + 1, left : right + 1]
            self._last_pixels = self._pixels(frame).copy()
        if self._likeness >= CLEAR_LIKENESS:
            self.latest = frame.time
            if not self._repeated:
                worth = self._pose * visible * self._likeness
                self.buffer.add(crop_face(frame, self.box, self._score, worth))
        rest_s = 0.0
        if not self.buffer.is_improving:
            is_slow = hypot(*self.velocity.tolist()) < _SLOW_SPEED * self.size_px
            rest_s = _SLOW_REST_S if is_slow else _REST_S
        self._rest_until_s = frame.time.clock_s + rest_s

    def _pixels(self, frame: Frame) -> Pixels:
        return frame.picture.brightness[self._window]

    def resume(self, earlier: Track) -> None:
        """Become the continuation of a lost track. Their frames never share a burst."""
        self.first, self.first_box = earlier.first, earlier.first_box
        if earlier.is_confirmed:
            self.serial = earlier.serial
        if earlier.number:
            self.number, self.given_out = earlier.number, earlier.given_out
        self.evidence += earlier.evidence
        self.buffer.offer(earlier.buffer.best)
        self._keep_heads(earlier._heads + self._heads)
        if not self._steps:
            self.velocity = earlier.velocity

    def likeness(self, later: Track, any_light: bool = False) -> float:
        """Of this track's best looks to the later one's newest."""
        return max(head.likeness(later._head, any_light) for _, head in self._heads)

    def _keep_heads(self, heads: list[tuple[float, AppearancePatch]]) -> None:
        self._heads = sorted(heads, key=lambda pair: -pair[0])[:_HEADS]


def is_repeat(pixels: Pixels, earlier: Pixels) -> bool:
    return pixels.size > 0 and cv2.norm(pixels, earlier, cv2.NORM_L1) < _REPEAT_LEVELS * pixels.size
