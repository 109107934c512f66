"""Links tracklets into tracks, across an occlusion and across a segment boundary alike.

These functions are pure. A wrong link cannot put two people in a burst, because `join` never merges bursts.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import inf, log

import numpy as np

from facesr.core import boxes
from facesr.core.bursts import Absence, better_burst
from facesr.tracking.assignment import assign
from facesr.tracking.settings import LINK, LinkSettings
from facesr.tracking.tracklet import Tracklet, best_patches

_CERTAIN = 1000.0
"""This is more than any evidence of appearance can be."""


def link(
    earlier: Sequence[Tracklet], later: Sequence[Tracklet], settings: LinkSettings = LINK, speed_up: float = 1
) -> list[tuple[int, int]]:
    """Return the positions of each earlier tracklet and of the later one that clearly continues it.

    The pairs are assigned jointly. One is left out if another assignment without it is nearly as good.
    A time-lapse runs `speed_up` times faster than life.
    """
    evidence = np.array([[_evidence(old, new, settings, speed_up) for new in later] for old in earlier])
    return assign(evidence.reshape(len(earlier), len(later)), settings.min_margin)


def join(earlier: Tracklet, later: Tracklet, settings: LinkSettings = LINK) -> Tracklet:
    """Return the track that two linked tracklets make. It has the earlier one's id, and the better burst."""
    gap = Absence(earlier.last_tracked.time, later.first.time)
    is_long = gap.back.clock_s - gap.left.clock_s > settings.min_absence_s
    return replace(
        later,
        track_id=earlier.track_id,
        first=earlier.first,
        motion=later.motion
        if later.motion.updates
        else later.motion._replace(velocity=earlier.motion.velocity),
        hits=earlier.hits + later.hits,
        gallery=best_patches(earlier.gallery + later.gallery),
        views=earlier.views + later.views,
        absences=(*earlier.absences, *[gap] * is_long, *later.absences),
        best=better_burst(later.best, earlier.best),
        last_emitted=earlier.last_emitted or later.last_emitted,
    )


def is_glimpse_between(
    earlier: Tracklet, later: Tracklet, other: Tracklet, settings: LinkSettings = LINK
) -> bool:
    """Return whether a third tracklet is only a glimpse of two linked ones' face, while it was half hidden.

    It lies on the way from one to the other. The track takes neither its frames nor its times.
    """
    end, start = earlier.last_detected, later.first
    ends_s = end.time.clock_s, start.time.clock_s
    if (
        other.last_emitted
        or not ends_s[0] < other.first.time.clock_s <= other.last_detected.time.clock_s < ends_s[1]
    ):
        return False
    for seen in (other.first, other.last_detected):
        on_the_way = end.box + np.interp(seen.time.clock_s, ends_s, (0, 1)) * (start.box - end.box)
        if boxes.pair_iou(on_the_way, seen.box) < settings.glimpse_iou:
            return False
    views = earlier.views + later.views
    return bool(views and other.views and views.face_evidence(other.views) >= settings.glimpse_evidence)


def _evidence(old: Tracklet, new: Tracklet, settings: LinkSettings, speed_up: float) -> float:
    """Return the evidence that the later tracklet continues the earlier one, or -inf where it cannot."""
    end, start = old.last_detected, new.first
    if end.time == start.time:
        # At a segment boundary, both segments see the same frame.
        overlap = boxes.pair_iou(end.box, start.box)
        return _CERTAIN * overlap if overlap >= settings.same_detection_iou else -inf
    gap_s = speed_up * (start.time.clock_s - end.time.clock_s)
    if gap_s <= 0 or (old.last_emitted and new.last_emitted):
        return -inf
    size_px = float(boxes.size(start.box))
    growth = abs(log(size_px / boxes.size(old.motion.box)))
    if growth >= -log(settings.min_size_ratio):
        return -inf
    predicted = old.motion.predict(start.time.clock_s)
    # She may have gone on, or stopped anywhere on the way.
    guesses = np.linspace(boxes.centre(end.box), boxes.centre(predicted), 5)
    distances = np.hypot(*(guesses - boxes.centre(start.box)).T) / size_px
    if_stopped, if_moving = distances[0], distances[-1]
    speed = settings.known_speed_error if old.motion.velocity.any() else settings.unknown_speed
    if distances.min() > 1 + speed * gap_s:
        return -inf

    on_course = gap_s <= settings.on_course_s and if_moving <= settings.on_course_radius
    similarity = max(patch.similarity(new.appearance, allow_for_light=on_course) for _, patch in old.gallery)
    evidence = max(
        settings.evidence_per_similarity * (similarity - settings.min_similarity), settings.min_patch_evidence
    )
    is_soon = gap_s <= settings.faded_s
    if old.has_faded and is_soon and boxes.pair_iou(predicted, start.box) >= settings.faded_iou:
        evidence = max(evidence, settings.faded_evidence)
    elif not on_course:
        is_plausible = if_stopped <= settings.on_course_radius or (old.isolated and new.isolated)
        evidence += settings.off_course_evidence if is_plausible else settings.crowd_evidence
    evidence += settings.growth_evidence * max(growth - settings.usual_growth, 0)
    evidence += settings.gap_evidence_per_s * max(gap_s - settings.faded_s, 0)
    if old.views and new.views:
        evidence += old.views.face_evidence(new.views) + old.views.outfit_evidence(new.views)
    return evidence
