"""How the search of one source is shared between cores, and where a video is cut into spans for that."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import pairwise
from math import ceil, inf
from pathlib import Path

from facesr.pipeline.events import Boundary
from facesr.pipeline.settings import PIPELINE
from facesr.video.container import Video
from facesr.video.keyframe_index import Keyframe, index_keyframes
from facesr.video.source import Source


@dataclass(frozen=True)
class Parallelism:
    """How the search of one source may use more cores. None of this changes a result."""

    pool: Executor | None = None
    workers: int = 1
    """The number of threads in the pool, which searches spans."""
    decodes_ahead: bool = False
    frames_ahead: int = 5
    """Whether a source that is read in one span is decoded on another thread, and how far ahead."""
    min_length_s: float = 60
    """A shorter video is read in one span."""
    span_s: float = 120
    """Spans last about this long at most."""
    max_waiting_tracks: int = 256
    """A span that is searched early pauses once it holds this many ended tracks, which bounds the memory."""


ONE_CORE = Parallelism()


def span_starts(
    source: Source, parallelism: Parallelism, resume_at: Boundary | None
) -> list[tuple[float, Keyframe]]:
    """Return the start of each span that has to seek, with the keyframe to decode from."""
    if not (isinstance(source, Video) and isinstance(source.location, Path)):
        return []
    settings = source.settings
    first_s = resume_at.time.clock_s if resume_at else settings.start_s or 0
    starts_s = [first_s] if resume_at and resume_at.can_seek else []
    last_s = min(source.expected_s, settings.end_s or inf, settings.max_seconds or inf)
    is_split = parallelism.workers > 1 and last_s - first_s >= parallelism.min_length_s
    keyframes = index_keyframes(source)[0] if is_split or starts_s else []
    times_s = [keyframe.time_s for keyframe in keyframes]
    if is_split and keyframes:
        # A damaged header may give any length.
        starts_s += split_times(first_s, min(last_s, times_s[-1] + parallelism.span_s), times_s, parallelism)
    # A field's time depends on the frame before, so interlaced video is entered a keyframe earlier.
    margin_s = -1e-3 if source.record.interlaced else 1e-3
    places = ((start_s, bisect_left(times_s, start_s + margin_s)) for start_s in starts_s)
    return [(start_s, keyframes[place - 1]) for start_s, place in places if place]


def split_times(
    first_s: float, last_s: float, keyframes_s: Sequence[float], parallelism: Parallelism
) -> list[float]:
    """Return the boundaries that cut a time range into about equal spans, as many for each worker."""
    boundaries_s = [first_s]
    while (boundary_s := PIPELINE.next_boundary_s(boundaries_s[-1] + 1e-3)) < last_s:
        boundaries_s.append(boundary_s)

    def run_up_s(boundary_s: float) -> float:
        place = bisect_right(keyframes_s, boundary_s + 1e-3)
        return boundary_s - keyframes_s[place - 1] if place else inf

    # A boundary is of no use if a decoder needs longer to reach it than to read the segment before.
    usable_s = [
        later for earlier, later in pairwise(boundaries_s) if run_up_s(later) <= 2 * (later - earlier)
    ]
    count = parallelism.workers * ceil((last_s - first_s) / (parallelism.workers * parallelism.span_s))
    chosen_s = set[float]()
    for number in range(1, count if usable_s else 0):
        wanted_s = first_s + (last_s - first_s) * number / count
        place = bisect_left(usable_s, wanted_s)
        # Decoding is about half of a search's cost, and the run-up falls to the later span.
        chosen_s.add(
            min(usable_s[max(place - 1, 0) : place + 1], key=lambda it: abs(it - run_up_s(it) / 4 - wanted_s))
        )
    return sorted(chosen_s)
