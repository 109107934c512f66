"""Searches a source again with the one driver, and compares the source's record and the faces found."""

import re
from collections.abc import Callable, Generator, Hashable
from contextlib import closing
from dataclasses import dataclass, field
from math import inf
from typing import Any

import av

from facesr.cases.folder import filed
from facesr.cases.manifest import FaceRecord, Manifest
from facesr.cases.verification.origin import Origin
from facesr.cases.verification.tolerances import REBUILD, RebuildTolerances
from facesr.cases.verification.verdict import Verdict, changed_fields
from facesr.core.bursts import Observation
from facesr.core.frames import Frame
from facesr.core.records import Face, SourceRecord
from facesr.core.settings import Settings
from facesr.pipeline.driver import drive
from facesr.pipeline.engine import Engine
from facesr.pipeline.events import SinkEvent, TrackEnded
from facesr.tracking.tracker import Tracker
from facesr.video.replay import Replay
from facesr.video.source import Source

_SETTLED = re.compile(r"faces after ([0-9]{1,6}):([0-9]{2}):([0-9]{2}\.[0-9]{2}) may be missing")
"""This is how an unfinished result says from when it may lack faces."""
_DAMAGE = ("undecoded_packets", "damaged_frames")
TRACK_FIELDS: dict[str, Any] = {
    **dict.fromkeys(["first_time_s", "last_time_s", "first_seen", "last_seen", "absences"], True),
    **dict.fromkeys(["anchor", "score", "quality", "doubtful"], True),
    "frames": {"__all__": {"index", "field", "box", "crop"}},
}
"""The fields of a face that the search decides. Its pictures and other fields follow from these."""


@dataclass(frozen=True)
class FoundFace:
    number: int
    record: FaceRecord
    first: Observation
    last: Observation


@dataclass
class Search:
    """The sink of a second search, which reads only as far as the recorded run did."""

    recorded: SourceRecord
    record: SourceRecord
    """The source's record as the second search fills it in."""
    faces: list[FoundFace] = field(default_factory=list)
    _by_frames: dict[Hashable, FoundFace] = field(default_factory=dict)
    _last_face: Face | None = None

    @classmethod
    def of(
        cls,
        replay: Replay,
        engine: Engine,
        settings: Settings,
        on_tracked: Callable[[Frame, Tracker], None],
    ) -> Search:
        source = replay.source(settings)
        search = cls(replay.record, source.record)
        drive(source, search, engine, settings, read=search._read, on_tracked=on_tracked)
        return search

    @property
    def is_cut(self) -> bool:
        """The recorded run ended for a reason that is not in the file, such as Ctrl-C."""
        return bool(self.recorded.ended_early) and self.recorded.ended_early != self.record.ended_early

    def take(self, event: SinkEvent) -> None:
        # A track's end comes straight after its face.
        if isinstance(event, TrackEnded) and (face := self._last_face):
            record = filed(f"{face.number:03d}", self.recorded.name, face)[0]
            found = FoundFace(face.number, record, event.tracklet.first, event.tracklet.last_tracked)
            self.faces.append(found)
            self._by_frames.setdefault(_frames_and_boxes(record), found)
        self._last_face = event if isinstance(event, Face) else None

    def counterpart(self, face: FaceRecord) -> FoundFace | None:
        """Return the face that was found again from the same frames and boxes."""
        return self._by_frames.get(_frames_and_boxes(face))

    def expected_faces(self, manifest: Manifest, settings: Settings) -> list[FoundFace]:
        """Return the faces that the folder cannot honestly lack."""
        if manifest.extract:
            return []
        if not self.is_cut:
            return self.faces
        if match := _SETTLED.search(self.recorded.ended_early or ""):
            settled_s = 3600 * int(match[1]) + 60 * int(match[2]) + float(match[3])
            return [face for face in self.faces if face.first.time.clock_s < settled_s - 0.01]
        if any(failure.name == self.recorded.name for failure in manifest.failures):
            return []
        return [
            face
            for face in self.faces
            if face.last.time.clock_s < self.record.duration_s - settings.max_gap_s
        ]

    def _read(self, source: Source) -> Generator[Frame]:
        limit = self.recorded.frames if self.recorded.ended_early else inf
        with closing(source.frames()) as frames:
            for frame in frames:
                if source.record.frames > limit:
                    return
                yield frame


def check_source_record(
    search: Search, origin: Origin, verdict: Verdict, tolerances: RebuildTolerances = REBUILD
) -> None:
    recorded, found = search.recorded, search.record
    skipped, allowed = {"name", "files"}, {"duration_s": tolerances.time_s, "start_time_s": tolerances.time_s}
    if search.is_cut:
        skipped |= {"ended_early", "sha256", "timestamp_jumps", *_DAMAGE}
        # The second search has read one frame more, to learn that it must stop.
        period_s = found.duration_s / max(found.frames, 1)
        allowed |= {"frames": 1, "duration_s": max(tolerances.cut_duration_s, 2 * period_s)}
        if found.kind == "sequence":
            skipped.add("duration_s")
        verdict.add_unchecked(
            f"why the search of {recorded.name} ended early ({recorded.ended_early}), and what came after",
            *(f"sources.*.{name}" for name in sorted(skipped | allowed.keys())),
        )
    elif origin.record.software.get("PyAV") != av.__version__ and recorded.losses and found.losses:
        skipped |= {"frames", "duration_s", *_DAMAGE}
        verdict.add_unchecked(
            f"how much of {recorded.name} is damaged, which decoders of different versions count differently",
            *(f"sources.*.{name}" for name in sorted(skipped)),
        )
    dumps = (record.model_dump(exclude=skipped) for record in (recorded, found))
    for change in changed_fields(next(dumps), next(dumps), allowed):
        verdict.add_difference(f"{recorded.name}: {change}")
    if len(recorded.files or ()) != len(found.files or ()):
        verdict.add_difference(
            f"{recorded.name}: files does not have one name for each of the source's files"
        )


def _frames_and_boxes(face: FaceRecord) -> Hashable:
    return tuple((frame.index, frame.field, frame.box) for frame in face.frames)


def check_faces_found(
    faces: list[FaceRecord],
    search: Search,
    expected: list[FoundFace],
    tolerances: dict[str, float],
    verdict: Verdict,
) -> None:
    """Compare a source's faces with those of a search that repeats the recorded one exactly."""
    by_number, matched = {f"{found.number:03d}": found for found in search.faces}, set[int]()
    for face in faces:
        number = face.id.partition("-")[2]
        found = search.counterpart(face) or by_number.get(number)
        if not found or found.number in matched:
            verdict.add_difference(f"face {face.id}: the search of {face.source} does not give this face")
            continue
        matched.add(found.number)
        if number != found.record.id:
            verdict.add_difference(f"face {face.id}: the search gives it the number {found.record.id}")
        dumps = (record.model_dump(include=TRACK_FIELDS) for record in (face, found.record))
        for change in changed_fields(next(dumps), next(dumps), tolerances):
            verdict.add_difference(f"face {face.id}: {change}")
    for found in expected:
        if found.number not in matched:
            verdict.add_difference(missing_face(found))


def missing_face(found: FoundFace) -> str:
    face = found.record
    return (
        f"{face.source}: the manifest lacks a face that is there from {face.first_time_s:.2f} s to "
        f"{face.last_time_s:.2f} s, with the box {face.anchor_frame.box} in frame {face.anchor}"
    )
