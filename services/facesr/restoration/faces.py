"""Makes the pictures of a track's best burst, and describes them for the manifest."""

from dataclasses import replace
from typing import Any

from facesr.core.bursts import Observation, TrackResult
from facesr.core.records import AbsenceRecord, Face, FaceDetails, FrameRecord, ObservationRecord
from facesr.core.settings import Settings
from facesr.restoration.still import Restore, make_still
from facesr.video.stills import encode_png

FUSED = "Enhanced by facesr: frames aligned, fused and enlarged, with no learning."
RESTORED = "Enhanced by facesr's neural network. An investigative lead, not an identification."


def make_face(result: TrackResult, restore: Restore, settings: Settings) -> Face:
    still = make_still(result.burst, restore, settings, result.doubtful)
    anchor = still.crops[0]
    frames = [
        FrameRecord(
            index=crop.time.index,
            field=crop.time.field,
            time_s=round(crop.time.time_s, 6),
            box=crop.box.round(2).tolist(),
            crop=crop.window,
            fit=round(fit, 3),
            agreement=round(still.fidelity.agreements[position], 3) if still.fidelity else None,
        )
        for position, (crop, fit) in enumerate(zip(still.crops, still.fits, strict=True))
    ]
    details = FaceDetails(
        **_time_span(result),
        doubtful=result.doubtful,
        anchor=anchor.time.index,
        size_px=round(anchor.size_px, 1),
        score=round(anchor.score, 3),
        quality=round(result.burst.quality, 3),
        padded=anchor.padded,
        frames=sorted(frames, key=lambda frame: (frame.index, frame.field)),
        not_restored=still.not_restored,
        fidelity_db=round(still.fidelity.db, 1) if still.fidelity else None,
    )
    return Face(
        result.face_id,
        result.track_id,
        result.final,
        details,
        encode_png(still.original),
        encode_png(still.fused, None if still.fused is still.original else FUSED),
        None if still.restored is None else encode_png(still.restored, RESTORED),
    )


def brought_up_to_date(face: Face, result: TrackResult) -> Face:
    """Return the face for a later result with the same burst, without making its pictures again."""
    details = face.details.model_copy(update=_time_span(result))
    return replace(face, track=result.track_id, final=result.final, details=details)


def _time_span(result: TrackResult) -> dict[str, Any]:
    return {
        "first_time_s": round(result.first.time.time_s, 6),
        "last_time_s": round(result.last.time.time_s, 6),
        "first_seen": _observation_record(result.first),
        "last_seen": _observation_record(result.last),
        "absences": [
            AbsenceRecord(from_time_s=round(it.left.time_s, 6), to_time_s=round(it.back.time_s, 6))
            for it in result.absences
        ],
    }


def _observation_record(observation: Observation) -> ObservationRecord:
    time = observation.time
    return ObservationRecord(index=time.index, field=time.field, box=observation.box.round(2).tolist())
