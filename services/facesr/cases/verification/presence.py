"""Checks who was where and when, for a result whose search this machine cannot repeat exactly.

Another processor or release may start a track a little earlier, split it, or miss a faint face. So people
are followed at the recorded thresholds and again at looser ones, and the record must lie on their paths.
Both are needed, because a looser search also starts false tracks, which take detections from true ones.
"""

from dataclasses import dataclass

import numpy as np

from facesr.cases.manifest import FaceRecord
from facesr.cases.verification.footage import FaceFootage, TrackEnd
from facesr.cases.verification.origin import Origin
from facesr.cases.verification.paths import FacePath, FacePaths, connected
from facesr.cases.verification.search import FoundFace, Search, missing_face
from facesr.cases.verification.tolerances import TRACKS, TrackTolerances
from facesr.cases.verification.verdict import Verdict
from facesr.core import boxes
from facesr.core.bursts import Observation
from facesr.core.settings import Settings
from facesr.pipeline.method import METHOD_VERSION
from facesr.restoration.fidelity import face_score
from facesr.restoration.settings import FIDELITY
from facesr.video.replay import Replay


@dataclass(frozen=True)
class _Stay:
    """A recorded face's time on the clock, and the paths that may be that person's."""

    first_s: float
    last_s: float
    paths: set[FacePath]


class PresenceCheck:
    """Give it each face of one source, and then ask it for those that are missing.

    `paths` holds those of the search with the recorded settings.
    """

    def __init__(
        self,
        replay: Replay,
        paths: FacePaths,
        origin: Origin,
        settings: Settings,
        verdict: Verdict,
        tolerances: TrackTolerances = TRACKS,
    ) -> None:
        self._origin, self._settings, self._verdict, self._tolerances = origin, settings, verdict, tolerances
        self._is_comparable = origin.has_detector and origin.has_method
        """Only rounding and small changes lie between the recorded search and this one."""
        self._paths, self._stays = paths, list[_Stay]()
        share = tolerances.min_score_share
        looser = {"min_score": settings.min_score * share, "min_face_px": settings.min_face_px * share}
        # Only the paths are wanted, so no face is large enough to be restored.
        looser["min_restore_px"] = np.inf
        Search.of(replay, origin.engine, settings.model_copy(update=looser), paths.observer())

    def check_face(self, footage: FaceFootage) -> None:
        if not footage.is_complete:
            return
        face, ends = footage.face, footage.ends
        own = connected(path for crop in footage.crops for path in self._paths.at(crop))
        stay = _Stay(ends["first"].time.clock_s, ends["last"].time.clock_s, set(own))
        self._stays.append(stay)
        for which, end in ends.items():
            if self._is_on(end, own):
                continue
            if neighbours := self._neighbours(which, end, own):
                stay.paths.update(connected(neighbours))
                self._verdict.add_unchecked(
                    f"that face {face.id} was {which} seen {_where(end)}; that time may be another person's, "
                    f"whom facesr {self._origin.release} took for this one",
                    f"faces.*.{which}_time_s",
                )
            else:
                self._doubt(face, which, end, own)

    def check_missing(self, expected: list[FoundFace]) -> None:
        """Name each clear face of the second search for which the record leaves out a good part."""
        tolerances, min_score = self._tolerances, self._settings.min_score
        for found in expected if self._is_comparable else ():
            first_s, last_s = found.first.time.clock_s, found.last.time.clock_s
            own = connected(self._paths.at(found.first)) | connected(self._paths.at(found.last))
            stays = [stay for stay in self._stays if stay.paths & own]
            is_clear = found.record.score >= min_score + tolerances.clear_margin * (1 - min_score)
            if not (own and is_clear and last_s - first_s >= tolerances.clear_s):
                continue
            if not stays:
                self._verdict.add_difference(missing_face(found))
            elif (unrecorded_s := _uncovered_s(first_s, last_s, stays)) > tolerances.max_unrecorded_s:
                lack = f"{missing_face(found)}, for {unrecorded_s:.1f} s of that time"
                if self._origin.record.method == METHOD_VERSION:
                    self._verdict.add_difference(lack)
                else:
                    self._verdict.add_unchecked(
                        f"why {lack}; facesr {self._origin.release} linked fewer of a face's faint stretches",
                        *(f"faces.*.{which}_time_s" for which in ("first", "last")),
                    )

    def _is_on(self, end: TrackEnd, own: set[FacePath]) -> bool:
        clock_s, slack_s = end.time.clock_s, self._tolerances.end_slack_s
        if not end.crop:
            return any(path.first_s - slack_s <= clock_s <= path.last_s + slack_s for path in own)
        if there := self._paths.at(end.crop):
            return bool(there & own)
        return any(self._is_just_past(end, path) for path in own)

    def _neighbours(self, which: str, end: TrackEnd, own: set[FacePath]) -> set[FacePath]:
        """Return the paths that a time with no box may honestly come from, by a wrong link."""
        stretches = set[int]() if end.crop else {path.stretch for path in own}
        return {it for it in self._paths.ending_near(which, end.time.clock_s) if it.stretch in stretches}

    def _is_just_past(self, end: TrackEnd, path: FacePath) -> bool:
        assert end.crop
        assert end.patch
        tolerances, is_before = self._tolerances, end.time.clock_s < path.first_s
        nearest: Observation = path.observations[0 if is_before else -1]
        gap_s = abs(nearest.time.clock_s - end.time.clock_s)
        apart = np.linalg.norm(boxes.centre(nearest.box) - boxes.centre(end.crop.box)) / end.crop.size_px
        patch = path.first_patch if is_before else path.last_patch
        return bool(
            gap_s <= tolerances.end_slack_s
            and apart <= 1 + tolerances.end_speed * gap_s
            and patch.similarity(end.patch) >= tolerances.end_similarity
        )

    def _doubt(self, face: FaceRecord, which: str, end: TrackEnd, own: set[FacePath]) -> None:
        where = _where(end)
        if self._is_comparable or self._is_refuted(end, own):
            self._verdict.add_difference(
                f"face {face.id}: {which}_time_s is wrong, because this person is not seen there {where}"
            )
        else:
            self._verdict.add_unchecked(
                f"that face {face.id} was {which} seen {where}; today's detector does not follow it that far",
                *(f"faces.*.{which}_{name}" for name in ("time_s", "seen")),
            )

    def _is_refuted(self, end: TrackEnd, own: set[FacePath]) -> bool:
        """Return whether any detector must be wrong: the box holds someone else, or no face."""
        if not (crop := end.crop):
            return False
        if there := self._paths.at(crop):
            return any(a.first_s < b.last_s and b.first_s < a.last_s for a in there for b in own)
        return bool(own) and (
            face_score(crop.rgb, crop.box_in_crop, self._origin.engine.detect) < FIDELITY.min_face_score
        )


def _where(end: TrackEnd) -> str:
    return f"in frame {end.time.index}, at {end.time.time_s:.2f} s"


def _uncovered_s(first_s: float, last_s: float, stays: list[_Stay]) -> float:
    """Return the longest part of a time range that none of the stays covers."""
    longest_s = 0.0
    for stay in sorted(stays, key=lambda stay: stay.first_s):
        longest_s = max(longest_s, min(stay.first_s, last_s) - first_s)
        first_s = max(first_s, stay.last_s)
    return max(longest_s, last_s - first_s)
