"""Searches a video file's segments side by side, and goes on from a checkpoint without decoding up to it.

A span is a run of segments that one decoder reads, from a keyframe before its first boundary. The spans'
events, end to end, are exactly those of one pass over the file. So how it is cut changes only the speed.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import dropwhile
from math import inf
from threading import Event
from typing import Self

from facesr.core.concurrency import bounded_map, prefetch
from facesr.core.errors import InputError
from facesr.core.frames import Frame
from facesr.core.records import SourceRecord
from facesr.pipeline.events import Boundary, SearchEvent, SegmentEnded, TrackEnded
from facesr.pipeline.parallelism import Parallelism, span_starts
from facesr.video.container import Video
from facesr.video.keyframe_index import VideoFrom
from facesr.video.source import Source

type Frames = Generator[Frame]
type Read = Callable[[Source], Frames]
type Search = Callable[[Iterator[Frame], bool], Generator[SearchEvent]]
"""Searches frames, and is told whether the first of them is at a segment boundary."""


def search_source(
    source: Source, read: Read, search: Search, parallelism: Parallelism, resume_at: Boundary | None
) -> Generator[SearchEvent]:
    """Yield the source's events, from its start or from a boundary, and fill in its record."""
    with closing(read(source)) as frames:
        # A video's length is known once it is open.
        frames = _starting_with(next(frames, None), frames)
        resume_s = resume_at.time.clock_s if resume_at else None
        starts = span_starts(source, parallelism, resume_at)
        if not starts and parallelism.decodes_ahead:
            frames = prefetch(frames, parallelism.frames_ahead)
        seeks_at_once = bool(starts) and starts[0][0] == resume_s
        ends_s = [*(start_s for start_s, _ in starts), inf]
        opened = [first := _Span(source.record, frames, search, resume_s, ends_s[0])]

        def spans() -> Iterator[_Span]:
            if not seeks_at_once:
                yield first
            for (start_s, keyframe), end_s in zip(starts, ends_s[1:], strict=True):
                assert isinstance(source, Video)
                video = VideoFrom(source, keyframe)
                opened.append(_Span(video.record, read(video), search, start_s, end_s, seeks=True))
                yield opened[-1]

        try:
            if not starts:
                yield from first.remaining_events(source.record)
                return
            with closing(_searched_early(spans(), parallelism)) as ready:
                last = yield from _chained(ready, first, resume_at, source.record)
            yield from last.remaining_events(source.record)
        finally:
            for span in opened:
                span.close()


def _chained(
    spans: Iterator[_Span], leader: _Span, boundary: Boundary | None, whole: SourceRecord
) -> Generator[SearchEvent, None, _Span]:
    """Yield each span's events while it starts where the one before ended, and return the span that reads on.

    Damage or a jump in time, earlier in the file, gives a later span's frames the wrong indices or times.
    """
    for span in spans:
        if span is not leader:
            if not boundary or span.start != boundary:
                break
            span.take_over_from(leader)
            leader = span
        if not (boundary := (yield from span.own_events(whole))):
            break
    return leader


def _searched_early(spans: Iterator[_Span], parallelism: Parallelism) -> Generator[_Span]:
    """Yield the spans in order. Each has read at least its first frame."""
    if not parallelism.pool or parallelism.workers == 1:
        yield from (span.search_early(0, Event()) for span in spans)
        return
    cancelled = Event()
    search = partial(_Span.search_early, max_tracks=parallelism.max_waiting_tracks, cancelled=cancelled)
    with closing(bounded_map(parallelism.pool, search, spans, parallelism.workers + 1)) as ready:
        try:
            for span in ready:  # noqa: UP028 - `yield from` would wait for the spans before cancelling them.
                yield span
        finally:
            cancelled.set()


class _Span:
    def __init__(
        self,
        record: SourceRecord,
        frames: Frames,
        search: Search,
        start_s: float | None,
        end_s: float,
        seeks: bool = False,
    ) -> None:
        self.start: Boundary | None = None
        self._record, self._frames, self._end_s, self._seeks = record, frames, end_s, seeks
        self._events = search(frames if start_s is None else self._frames_from(start_s), start_s is not None)
        self._early: deque[SearchEvent] = deque()
        self._error: InputError | None = None

    def search_early(self, max_tracks: int, cancelled: Event) -> Self:
        """Search up to the span's end, or until so many tracks have ended, and keep the events."""
        try:
            for event in self._events:
                self._early.append(event)
                max_tracks -= isinstance(event, TrackEnded)
                if max_tracks <= 0 or self._is_end(event) or cancelled.is_set():
                    break
        except InputError as error:
            self._error = error
        return self

    def own_events(self, whole: SourceRecord) -> Generator[SearchEvent, None, Boundary | None]:
        """Yield the events up to the span's end, and return its last frame, or None if the source ended."""
        for event in self.remaining_events(whole):
            yield event
            if isinstance(event, SegmentEnded) and self._is_end(event):
                return event.boundary
        return None

    def remaining_events(self, whole: SourceRecord) -> Iterator[SearchEvent]:
        while event := self._early.popleft() if self._early else next(self._events, None):
            if self._record is not whole:
                for name in _PROGRESS_FIELDS:
                    setattr(whole, name, getattr(self._record, name))
            if isinstance(event, SegmentEnded):
                is_field = event.boundary.time.field is not None
                can_seek = not whole.damaged_frames and whole.interlaced == is_field
                event = replace(event, boundary=replace(event.boundary, can_seek=can_seek))
            yield event
        if self._error:
            raise self._error

    def take_over_from(self, earlier: _Span) -> None:
        earlier.close()
        self._record.damaged_frames += earlier._record.damaged_frames
        self._record.interlaced |= earlier._record.interlaced

    def close(self) -> None:
        self._early.clear()
        self._events.close()
        self._frames.close()

    def _is_end(self, event: SearchEvent) -> bool:
        return isinstance(event, SegmentEnded) and event.boundary.time.has_reached(self._end_s)

    def _frames_from(self, start_s: float) -> Iterator[Frame]:
        frames = dropwhile(lambda frame: not frame.time.has_reached(start_s), self._frames)
        if first := next(frames, None):
            self.start = Boundary.at(first)
            if self._seeks:
                # The span before has counted the damage so far.
                self._record.damaged_frames = 0
            yield first
            yield from frames


_PROGRESS_FIELDS = (
    *("frames", "duration_s", "timestamp_jumps", "interlaced"),
    *("undecoded_packets", "damaged_frames", "ended_early"),
)
"""The fields of a source's record that change as it is read."""


def _starting_with(first: Frame | None, rest: Frames) -> Frames:
    with closing(rest):
        if first:
            yield first
        yield from rest
