"""Checks that a revised face is what its recorded choice gives."""

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np

from facesr.cases.chosen_bursts import drawn_frame_index
from facesr.cases.manifest import Choice, FaceRecord
from facesr.cases.revising import INHERITED, chosen_face
from facesr.cases.verification.origin import Origin
from facesr.cases.verification.search import TRACK_FIELDS
from facesr.cases.verification.tolerances import REBUILD, RebuildTolerances
from facesr.cases.verification.verdict import Verdict, changed_fields
from facesr.core.errors import InputError
from facesr.core.settings import Settings
from facesr.restoration.settings import SELECTION
from facesr.video.replay import Replay


def check_revision(
    face: FaceRecord,
    earlier: FaceRecord | None,
    origin: Origin,
    replay: Replay,
    settings: Settings,
    verdict: Verdict,
) -> None:
    """`earlier` is the face that the choice names, if it is known. The pictures are checked elsewhere."""
    assert face.revision
    choice = face.revision.choice
    verdict.add_unchecked(
        "who made each revision, when, and in which order",
        *(f"faces.*.revision.{name}" for name in ("by", "made")),
    )
    try:
        differences = list(_choice_differences(face, choice, earlier, replay))
        if choice.face and not earlier:
            verdict.add_unchecked(
                f"the times, score and quality that face {face.id} has from the absent face {choice.face}",
                "faces.*.revision.choice",
                *(f"faces.*.{name}" for name in ("score", *INHERITED)),
            )
        elif origin.has_method:
            differences += _rebuild_differences(face, choice, earlier, origin, replay, settings, verdict)
        elif not choice.face:
            verdict.add_unchecked(
                f"the score and quality of the drawn face {face.id}; facesr {origin.release} gave them",
                *(f"faces.*.{name}" for name in ("score", "quality")),
            )
    except InputError as error:
        differences = [f"its choice cannot be made: {error}"]
    for difference in differences:
        verdict.add_difference(f"face {face.id}: {difference}")


def _choice_differences(
    face: FaceRecord, choice: Choice, earlier: FaceRecord | None, replay: Replay
) -> Iterator[str]:
    """Check what holds for a choice under any method."""
    if choice.box:
        index = drawn_frame_index(choice, replay)
        if face.anchor != index or not np.allclose(face.anchor_frame.box, choice.box, rtol=0, atol=0.011):
            yield "its anchor is not the box that was drawn"
        if choice.source not in (None, face.source):
            yield f"its box was drawn on {choice.source}"
        if any(abs(frame.index - index) > SELECTION.reach for frame in face.frames):
            yield "it has a frame that is too far from the box that was drawn"
        return
    if choice.anchor not in (None, face.anchor) or {it.index for it in face.frames} & set(choice.leave_out):
        yield "its frames are not those that were chosen"
    if earlier:
        names = {"source", "score", *INHERITED}
        if face.model_dump(include=names) != earlier.model_dump(include=names):
            yield f"its source, times, score or quality are not those of face {choice.face}"
        crops = [
            {(it.index, it.field, it.box, it.crop) for it in record.frames} for record in (face, earlier)
        ]
        if not crops[0] <= crops[1] or (choice.anchor is None and face.anchor != earlier.anchor):
            yield f"its frames are not those of face {choice.face}"


def _rebuild_differences(
    face: FaceRecord,
    choice: Choice,
    earlier: FaceRecord | None,
    origin: Origin,
    replay: Replay,
    settings: Settings,
    verdict: Verdict,
    tolerances: RebuildTolerances = REBUILD,
) -> Iterator[str]:
    made = chosen_face(choice, earlier, replay, origin.engine, settings).details
    recorded, rebuilt = (it.model_dump(include=TRACK_FIELDS) for it in (face, made))
    allowed = {"first_time_s": tolerances.time_s, "last_time_s": tolerances.time_s}
    if not origin.is_here:
        allowed |= asdict(tolerances) | {"score": tolerances.other_precision_score}
        allowed["quality"] = tolerances.other_precision_score
    if origin.record.method is None:
        del rebuilt["first_seen"], rebuilt["last_seen"]
    if choice.box and not origin.has_detector:
        del rebuilt["score"], rebuilt["quality"]
        verdict.add_unchecked(
            f"the score and quality of the drawn face {face.id}, which another detector gave",
            *(f"faces.*.{name}" for name in ("score", "quality")),
        )
    return changed_fields(recorded, rebuilt, allowed)
