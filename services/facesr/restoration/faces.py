"""Makes a passage's pictures, and describes them for the manifest."""

from facesr.core.bursts import TrackResult
from facesr.core.records import Face, FaceDetails, FrameRecord
from facesr.core.settings import Settings
from facesr.restoration.still import Restore, make_still
from facesr.video.stills import encode_png

FUSED = "Enhanced by facesr: frames aligned, fused and enlarged, with no learning."
RESTORED = "Enhanced by facesr's neural network. An investigative lead, not an identification."


def make_face(passage: TrackResult, restore: Restore, settings: Settings) -> Face:
    still = make_still(passage.burst, restore, settings)
    anchor = still.crops[0]
    frames = [
        FrameRecord(
            index=view.time.index,
            field=view.time.field,
            time_s=round(view.time.time_s, 6),
            box=view.box.round(2).tolist(),
            crop=view.window,
            fit=round(fit, 3),
            agreement=round(still.fidelity.agreements[place], 3) if still.fidelity else None,
        )
        for place, (view, fit) in enumerate(zip(still.crops, still.fits, strict=True))
    ]
    details = FaceDetails(
        **times_of(passage),
        anchor=anchor.time.index,
        size_px=round(anchor.size_px, 1),
        score=round(anchor.score, 3),
        quality=round(passage.burst.quality, 3),
        padded=anchor.padded,
        frames=sorted(frames, key=lambda frame: (frame.index, frame.field)),
        not_restored=still.not_restored,
        fidelity_db=round(still.fidelity.db, 1) if still.fidelity else None,
    )
    return Face(
        passage.number,
        passage.track,
        passage.final,
        details,
        encode_png(still.original),
        encode_png(still.fused, None if still.fused is still.original else FUSED),
        None if still.restored is None else encode_png(still.restored, RESTORED),
    )


def times_of(passage: TrackResult) -> dict[str, float]:
    return {"first_time_s": round(passage.first_time_s, 6), "last_time_s": round(passage.last_time_s, 6)}
