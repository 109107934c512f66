"""The only place where stages are chained.

    frames -> Camera.step (where to look, detector, tracks) -> passages -> make_still

A `Camera` holds one source's state and calls no model. Only regions go to the detector and only
finished bursts to the restorer, so both can be anywhere; `passages_in` is the plain way to drive it.
"""

from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count

from facesr.arrays import Floats, Pixels
from facesr.media.picture import Frame
from facesr.settings import Settings
from facesr.stages.align import Alignment, align, enlarge
from facesr.stages.buffer import Burst, View
from facesr.stages.detect import Detect
from facesr.stages.fidelity import MIN_AGREEMENT, MIN_FACE_SCORE, Fidelity, measure
from facesr.stages.fuse import fuse
from facesr.stages.motion import Lookout
from facesr.stages.track import Track
from facesr.stages.tracker import KEEP_SHARE, Tracker

Restore = Callable[[Pixels], Pixels]

_CLEARLY_BETTER = 1.25
_LEFT_S = 0.4
"""On a live camera, a face unseen for this long gets its still, though its track may yet go on."""
_MAX_ENLARGED_PX = 1024
"""A wider crop is left at its own size: doubling it would take 100 MB and show nothing more."""


@dataclass(frozen=True)
class Passage:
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

    @classmethod
    def of(cls, track: Track, burst: Burst, final: bool) -> Passage:
        return cls(track.number or 0, track.serial, track.first.time_s, track.latest.time_s, burst, final)


@dataclass(frozen=True)
class Still:
    views: list[View]
    """Those that went into the pictures, anchor first."""
    fits: list[float]
    original: Pixels
    fused: Pixels
    restored: Pixels | None
    not_restored: str | None
    fidelity: Fidelity | None = None


class Camera:
    """Takes one source's frames in turn.

    Only a `live` camera gives passages that are not final: nobody waits for them from a file.
    """

    def __init__(self, settings: Settings, live: bool = False) -> None:
        self._settings, self._live = settings, live
        self._lookout, self._tracker = Lookout(settings), Tracker(settings)
        self._picture_size: tuple[int, int] | None = None
        self._numbers = count(1)
        self.ended: list[Track] = []
        """Every track that the last `step` or `flush` ended, whether it counts as a face or not."""

    @property
    def tracks(self) -> list[Track]:
        return self._tracker.tracks

    @property
    def confirmed(self) -> list[Track]:
        """The open tracks that count as faces."""
        return [track for track in self.tracks if track.is_confirmed]

    def settled_s(self, clock_s: float) -> float:
        """Everyone seen before this time on the clock has been given out in a passage."""
        owed = [t.first.clock_s for t in self._tracker.tracks if not (self._live and t.number)]
        # Something that is watched for long and never confirmed must not hold the time back for ever.
        oldest_s = clock_s - self._settings.linger_s - self._settings.max_gap_s if self._live else -1
        return max(min([clock_s, *owed]), oldest_s) - 1 / self._settings.looks_per_s

    def wants_look(self, frame: Frame) -> bool:
        return self._lookout.is_due(frame)

    def step(self, frame: Frame, detect: Detect, shed: bool = False) -> list[Passage]:
        """With `shed`, a search that is due is left out."""
        if shed:
            self._lookout.pass_turn(frame)
        self.ended, picture_size = [], (frame.picture.width, frame.picture.height)
        if picture_size != self._picture_size:
            self._picture_size, self._lookout = picture_size, Lookout(self._settings)
            self.ended += self._tracker.flush()
        regions = self._lookout.regions(frame, self._tracker.wanted)
        found = None if regions is None else detect(regions, KEEP_SHARE * self._settings.min_score)
        self.ended += self._tracker.advance(frame, found)
        lingering = [t for t in self.tracks if found is not None and self._is_due(t, frame.moment.clock_s)]
        ended, early = self._passages(self.ended, final=True), self._passages(lingering, final=False)
        return ended + early if self._live else ended

    def flush(self) -> list[Passage]:
        """End the open tracks."""
        self.ended = self._tracker.flush()
        return self._passages(self.ended, final=True)

    def _is_due(self, track: Track, clock_s: float) -> bool:
        """Someone who lingers gets a first still, and another only when it is clearly better."""
        since_s, quality = track.given_out or (track.first.clock_s, 0.0)
        if not track.in_view:
            left = self._live and clock_s - track.latest.clock_s >= _LEFT_S
            return left and track.buffer.best is not None and track.buffer.best.quality > quality
        if clock_s - since_s < self._settings.linger_s:
            return False
        track.buffer.settle()
        return track.buffer.best is not None and track.buffer.best.quality > quality * _CLEARLY_BETTER

    def _passages(self, tracks: list[Track], final: bool) -> list[Passage]:
        passages = []
        for track in tracks:
            if (burst := track.buffer.best) and track.is_confirmed:
                track.number = track.number or next(self._numbers)
                track.given_out = (track.latest.clock_s, burst.quality)
                passages.append(Passage.of(track, burst, final))
        return passages


def passages_in(
    frames: Iterable[Frame], detect: Detect, settings: Settings, live: bool = False
) -> Generator[Passage]:
    camera = Camera(settings, live)
    for frame in frames:
        yield from camera.step(frame, detect)
    yield from camera.flush()


def aligned(frames: Sequence[Pixels], anchor: int, face: Floats | None = None) -> tuple[Alignment, Pixels]:
    """The frames that fit the anchor, and their stack on its grid at twice the size."""
    alignment = align(frames, anchor, face)
    return alignment, enlarge([frames[i] for i in alignment.positions], alignment.warps, alignment.flows)


def make_still(burst: Burst, restore: Restore, settings: Settings) -> Still:
    """It uses only what the record keeps of the burst, so that the record can make it again."""
    anchor = replace(burst.views[0], box=burst.views[0].box.round(2))
    if len(anchor.rgb) > _MAX_ENLARGED_PX:
        return Still(
            [anchor], [1.0], anchor.rgb, anchor.rgb, None, "the face is large and needs no enlarging"
        )
    views = [anchor, *sorted(burst.views[1:], key=lambda view: (view.moment.index, view.moment.field))]
    alignment, stack = aligned([view.rgb for view in views], 0, anchor.box_in_crop)
    views = [views[position] for position in alignment.positions]
    restored = fidelity = None
    if anchor.size_px < settings.min_restore_px:
        reason: str | None = (
            f"the face is under {settings.min_restore_px:g} px, too small to restore honestly"
        )
    elif anchor.size_px > settings.max_restore_px:
        reason = f"the face is over {settings.max_restore_px:g} px and needs no enlarging"
    else:
        names = [view.moment.index for view in views]
        restored, fidelity, reason = checked(
            stack, anchor.box_in_crop, round(anchor.score, 3), names, restore
        )
    return Still(views, alignment.fits, anchor.rgb, fuse(stack), restored, reason, fidelity)


def checked(
    stack: Pixels, face: Floats, score: float, names: Sequence[int], restore: Restore
) -> tuple[Pixels | None, Fidelity | None, str | None]:
    """The restored picture and its fidelity, or why the frames, so named, do not support one."""
    if score < MIN_FACE_SCORE:
        return None, None, "the detector sees no face here, and the restorer knows only faces"
    restored = restore(stack)
    fidelity = measure(restored, stack, face)
    against = sorted(
        {name for name, it in zip(names, fidelity.agreements, strict=True) if it < MIN_AGREEMENT}
    )
    if not against:
        return restored, fidelity, None
    frames = f"frame{'s' * (len(against) > 1)} {', '.join(map(str, against))}"
    return None, fidelity, f"the restored face does not agree with {frames}"
