"""`link` and `join` are pure, and link only what is clearly one person."""

import copy
from dataclasses import FrozenInstanceError, replace
from functools import cache
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from driving import as_frames, engine
from facesr.core.bursts import Observation
from facesr.demo.scene import Walker
from facesr.tracking.assignment import assign
from facesr.tracking.hit_counts import HitCounts
from facesr.tracking.linking import join, link
from facesr.tracking.track import ActiveTrack
from facesr.tracking.tracklet import Tracklet
from facesr.tracking.views import View, Views, described
from footage import EILEEN, GRACE, film

PEOPLE = (EILEEN, GRACE)
AS_JSON = TypeAdapter(list[Tracklet])


@cache
def tracklet(person, x, time_s, size_px=32):
    """Return the tracklet of one detection."""
    walker = Walker(PEOPLE[person], (0, x, 90, size_px), (1, x, 90, size_px))
    (frame,), box = as_frames(film([walker], 0.04), start_s=time_s), walker.box(0)
    (view,) = described([View.cut(frame.picture, box)], engine().embed)
    track = ActiveTrack(round(x + 1000 * time_s), Observation(frame.time, box))
    track.update_from_detection(frame, box, 0.9, np.tile(box[:2], (5, 1)), 1, view)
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


def unseen(track):
    """The embedder can say nothing of it, as of a tiny face."""
    return replace(track, views=Views())


@pytest.mark.parametrize(("x", "is_linked"), [(110, True), (170, False)])
def test_a_look_alike_continues_a_track_only_on_its_course(x, is_linked):
    assert link([unseen(tracklet(0, 100, 1))], [darkened(tracklet(0, x, 1.4), 0.86)]) == [(0, 0)] * is_linked


@pytest.mark.parametrize("has_faded", [True, False])
def test_a_much_darker_face_continues_only_a_track_that_faded(has_faded):
    earlier = replace(unseen(tracklet(0, 100, 1)), has_faded=has_faded)

    assert link([earlier], [darkened(tracklet(0, 104, 1.24), 0.35)]) == [(0, 0)] * has_faded


def test_her_face_links_what_a_patch_cannot_and_a_strangers_undoes_what_a_patch_would():
    earlier, later = tracklet(0, 100, 1), tracklet(0, 170, 1.4)

    assert link([earlier], [darkened(later, 0.5)]) == [(0, 0)]
    assert link([earlier], [replace(later, views=tracklet(1, 170, 1.4).views)]) == []


def test_a_tracklet_is_cut_where_the_face_changes():
    walker = Walker(EILEEN, (0, 100, 90, 48), (1, 100, 90, 48))
    (frame,), box = as_frames(film([walker], 0.04)), walker.box(0)
    own, strangers = (tracklet(person, 100, 1, 48).views.best[0] for person in (0, 1))
    track = ActiveTrack(1, Observation(frame.time, box))
    track.update_from_detection(frame, box, 0.9, np.tile(box[:2], (5, 1)), 1, own)
    track.end_frame(frame, 1)

    assert track.cut_by(own) is None
    assert track.cut_by(strangers).last_tracked.time == frame.time


def test_links_are_assigned_jointly():
    # Taking the best pair first would leave the second row with nothing.
    assert assign(np.array([[5.0, 4], [4, -np.inf]]), 0.5) == [(0, 1), (1, 0)]


@given(st.lists(st.lists(st.integers(-3, 9), min_size=3, max_size=3), min_size=1, max_size=3))
def test_each_assigned_pair_is_in_every_best_assignment(rows):
    gains = np.maximum(rows, 0)
    options = [list(enumerate(columns)) for columns in permutations(range(3), len(rows))]
    totals = [sum(gains[pair] for pair in option) for option in options]
    best = [set(option) for option, total in zip(options, totals, strict=True) if total == max(totals)]

    assert assign(np.array(rows, float), 0.5) == sorted(it for it in set.intersection(*best) if gains[it])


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
    stored = AS_JSON.dump_json(earlier)
    assert b"description" not in stored
    resumed = [
        replace(it, views=Views(tuple(described(it.views.best, engine().embed))))
        for it in AS_JSON.validate_json(stored)
    ]
    assert link(resumed, later) == pairs
