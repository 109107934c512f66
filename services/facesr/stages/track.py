"""One person's passage through the picture."""

import numpy as np

from facesr import boxes
from facesr.arrays import Floats
from facesr.media.picture import Frame, Moment
from facesr.stages import quality
from facesr.stages.appearance import Head, Template
from facesr.stages.buffer import FrameBuffer, View

_MIN_LIKENESS = 0.72
"""Below this likeness to the last detection, the face is lost. A stranger in its place stays below."""
_CLEAR_LIKENESS = 0.8
_WALKING_SPEED = 8.0
"""Face sizes a second, as in a walk across the view."""
_MAX_REACH = 1.5
_SURE_MARGIN = 0.3
_HEADS = 3
_FADE = 0.97


class Track:
    def __init__(self, frame: Frame, box: Floats) -> None:
        self.buffer = FrameBuffer()
        self.first: Moment = frame.moment
        self.last: Moment = frame.moment
        """When the detector last saw the face."""
        self.latest: Moment = frame.moment
        """When it was last seen or clearly followed."""
        self.first_box = self.box = self.last_box = box
        self.velocity = np.zeros(2)
        self.in_view = True
        self.scores: list[float] = []
        """The best two of the detector's scores."""
        self.number: int | None = None
        """Given when the track's first burst goes out."""
        self.given_out: tuple[float, float] | None = None
        """When a burst last went out, and its quality."""
        self._at_s = frame.moment.clock_s
        self._steps = 0
        self._likeness = 1.0
        self._heads: list[tuple[float, Head]] = []

    @property
    def size_px(self) -> float:
        return float(boxes.size(self.box))

    def is_confirmed(self, min_score: float) -> bool:
        """Seen twice with a mean score of `min_score`, or once with a clearly higher one."""
        seen_twice = len(self.scores) > 1 and sum(self.scores[:2]) / 2 >= min_score
        return seen_twice or self.scores[0] >= min_score + _SURE_MARGIN * (1 - min_score)

    def expected(self, clock_s: float) -> Floats:
        x, y = (self.velocity * (clock_s - self._at_s)).tolist()
        return self.box + (x, y, x, y)

    def follow(self, frame: Frame) -> None:
        """Move to where the last detection's pixels now are, or lose the face."""
        clock_s, size_px = frame.moment.clock_s, self.size_px
        step_s = max(clock_s - self._at_s, 1e-3)
        # Until its speed is known, a face could be anywhere that a running person could reach.
        reach = min(_MAX_REACH, 0.08 + step_s * _WALKING_SPEED * (0.4 if self._steps else 2))
        box, likeness = self._template.find(frame.picture, self.expected(clock_s), reach * size_px)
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
        self.last, self._likeness = frame.moment, 1.0
        self._score, self._pose = score, quality.frontalness(landmarks, box)
        self._template = Template(frame.picture, box)
        self.scores = sorted([*self.scores, score], reverse=True)[:2]
        # Earlier looks fade, so that those kept follow changes of light and distance.
        faded = [(worth * _FADE, head) for worth, head in self._heads]
        self._keep_heads([*faded, (score * visible, Head(frame.picture, box))])

    def keep_view(self, frame: Frame, visible: float) -> None:
        if self._likeness >= _CLEAR_LIKENESS:
            self.latest = frame.moment
            self.buffer.add(View.cut(frame, self.box, self._score, self._pose * visible * self._likeness))

    def resume(self, earlier: "Track") -> None:
        """Become the continuation of a lost track. Their frames never share a burst."""
        self.first, self.first_box = earlier.first, earlier.first_box
        if earlier.number:
            self.number, self.given_out = earlier.number, earlier.given_out
        self.scores = sorted(self.scores + earlier.scores, reverse=True)[:2]
        self.buffer.offer(earlier.buffer.best)
        self._keep_heads(earlier._heads + self._heads)
        if not self._steps:
            self.velocity = earlier.velocity

    def likeness(self, other: "Track") -> float:
        return max(mine.likeness(theirs) for _, mine in self._heads for _, theirs in other._heads)

    def _keep_heads(self, heads: list[tuple[float, Head]]) -> None:
        self._heads = sorted(heads, key=lambda pair: -pair[0])[:_HEADS]
