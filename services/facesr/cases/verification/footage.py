"""Reads what a source shows at the frames that its faces' records name."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from facesr.cases.manifest import FaceRecord
from facesr.cases.recorded_bursts import recorded_crops
from facesr.cases.verification.tolerances import REBUILD
from facesr.core import boxes
from facesr.core.bursts import FaceCrop
from facesr.core.errors import InputError
from facesr.core.frames import Frame, FrameTime
from facesr.core.records import ObservationRecord
from facesr.restoration.frame_buffer import crop_face
from facesr.tracking.appearance import AppearancePatch
from facesr.video.replay import Replay


@dataclass(frozen=True)
class TrackEnd:
    """The frame in which a face was first or last seen, and its pixels there if its box is on record."""

    time: FrameTime
    crop: FaceCrop | None = None
    patch: AppearancePatch | None = None


@dataclass
class FaceFootage:
    face: FaceRecord
    crops: list[FaceCrop] = field(default_factory=list)
    ends: dict[str, TrackEnd] = field(default_factory=dict)
    """By "first" and "last". An end is absent if the source has no such frame."""
    error: str | None = None

    @property
    def recorded_ends(self) -> list[tuple[str, float, ObservationRecord | None]]:
        face = self.face
        return [("first", face.first_time_s, face.first_seen), ("last", face.last_time_s, face.last_seen)]

    @property
    def is_complete(self) -> bool:
        return len(self.crops) == len(self.face.frames) and len(self.ends) == 2

    def take(self, frame: Frame, same_time_s: float) -> None:
        try:
            self.crops += recorded_crops(self.face, frame)
        except InputError as error:
            self.error = str(error)
        time, indices = frame.time, [it.index for it in self.face.frames]
        for which, time_s, seen in self.recorded_ends:
            # Where timestamps jump back, several frames have one time. The nearest to the burst is meant.
            is_outside = time.index <= min(indices) if which == "first" else time.index >= max(indices)
            if seen and (seen.index, seen.field) == (time.index, time.field):
                self.ends[which] = _end_at(frame, seen)
            elif not seen and is_outside and abs(time.time_s - time_s) <= same_time_s:
                self.ends[which] = TrackEnd(time)


def read_footage(
    faces: list[FaceRecord], replay: Replay, same_time_s: float = REBUILD.time_s
) -> Iterator[FaceFootage]:
    """Yield each face as soon as its frames are read, in one pass that takes no keyframe index on trust."""
    waiting = {position: FaceFootage(face) for position, face in enumerate(faces)}
    by_index, by_time = defaultdict[int, set[int]](set), list[tuple[float, int]]()
    for position, footage in waiting.items():
        for recorded in footage.face.frames:
            by_index[recorded.index].add(position)
        for _, time_s, seen in footage.recorded_ends:
            if seen:
                by_index[seen.index].add(position)
            else:
                by_time.append((time_s, position))
    by_time.sort()
    for frame in replay.between(0, max(replay.length, *by_index)) if faces else ():
        first, last = (
            bisect_left(by_time, (frame.time.time_s + by, 0)) for by in (-same_time_s, same_time_s)
        )
        wanting = by_index.get(frame.time.index, set()) | {position for _, position in by_time[first:last]}
        for position in sorted(waiting.keys() & wanting):
            waiting[position].take(frame, same_time_s)
            if waiting[position].is_complete:
                yield waiting.pop(position)
        if not waiting:
            break
    yield from waiting.values()


def _end_at(frame: Frame, seen: ObservationRecord) -> TrackEnd:
    box, longest = np.array(seen.box), max(frame.picture.width, frame.picture.height)
    if not (np.all(np.abs(box) < 3 * longest) and boxes.extent(box).min() >= 2):
        return TrackEnd(frame.time)
    return TrackEnd(frame.time, crop_face(frame, box, 1, 1), AppearancePatch.cut(frame.picture, box))
