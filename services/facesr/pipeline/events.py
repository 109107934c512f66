"""The events that a `SourcePipeline` returns, and those that a sink takes."""

import zlib
from dataclasses import dataclass, field
from typing import Protocol, Self

import numpy as np

from facesr.core.bursts import Observation
from facesr.core.frames import Frame, FrameTime
from facesr.core.records import Face
from facesr.tracking.tracklet import Tracklet


@dataclass(frozen=True)
class TrackStarted:
    """A track counts as a face, or has ended as a doubtful one."""

    track_id: int
    first: Observation


@dataclass(frozen=True)
class BurstReady:
    """An open track has a burst that is worth a provisional still."""

    tracklet: Tracklet


@dataclass(frozen=True)
class TrackEnded:
    tracklet: Tracklet


@dataclass(frozen=True)
class TracksLinked:
    """A tracklet continues an earlier track, and has that track's id from now on."""

    earlier_id: int
    later: Tracklet


@dataclass(frozen=True)
class TracksDetected:
    """These tracks were detected so soon after a segment boundary that they may continue earlier ones."""

    tracklets: list[Tracklet]


@dataclass(frozen=True)
class Cut:
    """No track goes on past this point. The segment's own have just ended."""


@dataclass(frozen=True)
class Progressed:
    """The search has reached a time on the clock. Both times are infinite once the source has ended."""

    clock_s: float
    settled_s: float
    """Everyone who was seen before this time has been given out."""


@dataclass(frozen=True)
class Boundary:
    """Identifies the frame that two segments share, so that two decoders can be checked to agree."""

    time: FrameTime
    checksum: int
    can_seek: bool = field(default=True, compare=False)
    """A decoder that skips the frames before this one would miss nothing that the source's record notes."""

    @classmethod
    def at(cls, frame: Frame) -> Self:
        return cls(frame.time, zlib.crc32(np.ascontiguousarray(frame.picture.brightness).data))


@dataclass(frozen=True)
class SegmentEnded:
    boundary: Boundary
    open_tracks: list[Tracklet]
    tracks_started: int
    """The segment's track ids run from 1 to this."""


@dataclass(frozen=True)
class Checkpoint:
    """All that is needed to go on from a segment boundary, given the faces that came before this event."""

    boundary: Boundary
    open_tracks: list[Tracklet]
    announced: list[int]
    """The ids of the open tracks that have had their `TrackStarted`."""
    face_ids: dict[int, int]
    """The face ids that open tracks have been given, by track id."""
    track_count: int
    face_count: int


type SearchEvent = (
    TrackStarted | BurstReady | TrackEnded | TracksLinked | TracksDetected | Cut | Progressed | SegmentEnded
)
"""What a `SourcePipeline` returns. Its track ids start again in each segment."""

type SinkEvent = TrackStarted | Face | TrackEnded | Progressed | Checkpoint
"""What a sink takes. Track ids are those of the whole source, and only a track that started can end."""


class Sink(Protocol):
    """Where one source's results go: a folder, or a gRPC reply."""

    def take(self, event: SinkEvent) -> None:
        """Events come in order, on one thread. The search waits for a slow sink, and stops if it raises."""
