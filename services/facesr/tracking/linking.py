"""Links tracklets into tracks, across an occlusion and across a segment boundary alike.

These functions are pure. A wrong link cannot put two people in a burst, because `join` never merges bursts.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from facesr.core import boxes
from facesr.core.bursts import better_burst
from facesr.tracking.settings import LINK, LinkSettings
from facesr.tracking.tracklet import Tracklet, best_patches

_CERTAIN = 2.0
"""This is more than any similarity of appearance can be."""


def link(
    earlier: Sequence[Tracklet], later: Sequence[Tracklet], settings: LinkSettings = LINK
) -> list[tuple[int, int]]:
    """Return the positions of each earlier tracklet and of the later one that clearly continues it.

    Pairs are taken greedily, best first. An earlier tracklet with two close candidates gets neither.
    """
    scores = np.array([[_link_score(old, new, settings) for new in later] for old in earlier])
    pairs = []
    while scores.max(initial=0) >= settings.min_similarity:
        row, column = divmod(int(scores.argmax()), len(later))
        best, scores[row, column] = scores[row, column], 0
        if best - scores[row].max() >= settings.min_margin:
            pairs.append((row, column))
            scores[:, column] = 0
        scores[row] = 0
    return pairs


def join(earlier: Tracklet, later: Tracklet) -> Tracklet:
    """Return the track that two linked tracklets make. It has the earlier one's id, and the better burst."""
    return replace(
        later,
        track_id=earlier.track_id,
        first=earlier.first,
        motion=later.motion
        if later.motion.updates
        else later.motion._replace(velocity=earlier.motion.velocity),
        hits=earlier.hits + later.hits,
        gallery=best_patches(earlier.gallery + later.gallery),
        best=better_burst(later.best, earlier.best),
        last_emitted=earlier.last_emitted or later.last_emitted,
    )


def _link_score(old: Tracklet, new: Tracklet, settings: LinkSettings) -> float:
    """Return how alike two tracklets look, or 0 where the later one cannot continue the earlier one."""
    end, start = old.last_detected, new.first
    if end.time == start.time:
        # At a segment boundary, both segments see the same frame.
        overlap = boxes.pair_iou(end.box, start.box)
        return _CERTAIN + overlap if overlap >= settings.same_detection_iou else 0.0
    gap_s = start.time.clock_s - end.time.clock_s
    if gap_s <= 0 or (old.last_emitted and new.last_emitted):
        return 0.0
    size_px = float(boxes.size(start.box))
    if (
        not settings.min_size_ratio
        < size_px / float(boxes.size(old.motion.box))
        < 1 / settings.min_size_ratio
    ):
        return 0.0
    predicted = old.motion.predict(start.time.clock_s)
    guesses = boxes.centre(np.array([predicted, end.box]))
    if_moving, if_stopped = np.hypot(*(guesses - boxes.centre(start.box)).T) / size_px
    speed = settings.known_speed_error if old.motion.velocity.any() else settings.unknown_speed
    if min(if_moving, if_stopped) > 1 + speed * gap_s:
        return 0.0
    on_course = gap_s <= settings.on_course_s and if_moving <= settings.on_course_radius
    similarity = max(patch.similarity(new.appearance, allow_for_light=on_course) for _, patch in old.gallery)
    if (
        old.has_faded
        and gap_s <= settings.faded_s
        and boxes.pair_iou(predicted, start.box) >= settings.faded_iou
    ):
        return max(similarity, settings.min_similarity)
    if on_course:
        return similarity
    is_plausible = if_stopped <= settings.on_course_radius or (old.isolated and new.isolated)
    if similarity >= (settings.off_course_similarity if is_plausible else settings.crowd_similarity):
        return similarity
    return 0.0
