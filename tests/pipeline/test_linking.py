"""`link` and `join` are pure, and link only what is clearly one person."""

import copy
from dataclasses import FrozenInstanceError, replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from driving import as_frames
from facesr.core.bursts import Observation
from facesr.demo.scene import Walker
from facesr.tracking.hit_counts import HitCounts
from facesr.tracking.linking import join, link
from facesr.tracking.track import ActiveTrack
from facesr.tracking.tracklet import Tracklet
from footage import EILEEN, GRACE, film

PEOPLE = (EILEEN, GRACE)
AS_JSON = TypeAdapter(list[Tracklet])


@cache
def tracklet(person, x, time_s, size_px=32):
    """Return the tracklet of one detection."""
    walker = Walker(PEOPLE[person], (0, x, 90, size_px), (1, x, 90, size_px))
    (frame,), box = as_frames(film([walker], 0.04), start_s=time_s), walker.box(0)
    track = ActiveTrack(round(x + 1000 * time_s), Observation(frame.time, box))
    track.update_from_detection(frame, box, 0.9, np.tile(box[:2], (5, 1)), 1)
    track.end_frame(frame, 1)
    track.buffer.update_best()
    return replace(track.tracklet(), hits=HitCounts.of(0.9, 0.5))


@pytest.mark.parametrize(
    ("later", "is_linked"),
    [
        ((0, 120, 1.4), True),
        ((1, 120, 1.4), False),
        ((0, 280, 1.04), False),
        ((0, 120, 1.4, 70), False),
        ((0, 120, 0.6), False),
        ((0, 100, 1), True),
        ((0, 160, 1), False),
    ],
    ids=["returns", "stranger", "too far", "too large", "earlier", "boundary", "beside her at a boundary"],
)
def test_what_continues_a_tracklet(later, is_linked):
    assert link([tracklet(0, 100, 1)], [tracklet(*later)]) == [(0, 0)] * is_linked


def darkened(track, share):
    """Only the face is darker, and the picture's light is the same."""
    return replace(
        track, appearance=replace(track.appearance, rgb=(track.appearance.rgb * share).astype(np.uint8))
    )


@pytest.mark.parametrize(("x", "is_linked"), [(110, True), (170, False)])
def test_a_look_alike_continues_a_track_only_on_its_course(x, is_linked):
    assert link([tracklet(0, 100, 1)], [darkened(tracklet(0, x, 1.4), 0.86)]) == [(0, 0)] * is_linked


@pytest.mark.parametrize("has_faded", [True, False])
def test_a_much_darker_face_continues_only_a_track_that_faded(has_faded):
    earlier = replace(tracklet(0, 100, 1), has_faded=has_faded)

    assert link([earlier], [darkened(tracklet(0, 104, 1.24), 0.35)]) == [(0, 0)] * has_faded


def test_two_equal_candidates_get_no_link():
    assert link([tracklet(0, 140, 1)], [tracklet(0, 100, 2), tracklet(0, 180, 2)]) == []


def test_a_joined_track_spans_both_and_keeps_one_burst_whole():
    earlier, later = tracklet(0, 100, 1, 40), tracklet(0, 120, 2)

    whole = join(earlier, later)

    assert (whole.track_id, whole.hits.hits) == (earlier.track_id, 2)
    assert (whole.first, whole.last_tracked) == (earlier.first, later.last_tracked)
    assert whole.best is max(earlier.best, later.best, key=lambda burst: burst.quality)
    with pytest.raises(FrozenInstanceError):
        whole.track_id = 7


def crowds(times_s):
    places = st.tuples(st.integers(0, 1), st.sampled_from([60, 120, 180, 240]), st.sampled_from(times_s))
    return st.lists(places, max_size=5, unique_by=lambda place: place[1])


@given(crowds([0.4, 1]), crowds([1.4, 2]))
def test_links_are_one_to_one_within_a_person_and_survive_a_checkpoint(before, after):
    earlier, later = ([tracklet(*place) for place in crowd] for crowd in (before, after))
    untouched = AS_JSON.dump_json(copy.deepcopy(earlier + later))

    pairs = link(earlier, later)

    assert len({row for row, _ in pairs}) == len({column for _, column in pairs}) == len(pairs)
    assert all(before[row][0] == after[column][0] for row, column in pairs)
    assert AS_JSON.dump_json(earlier + later) == untouched
    assert link(AS_JSON.validate_json(AS_JSON.dump_json(earlier)), later) == pairs
