"""Makes a passage's pictures, and describes them for the manifest."""

from facesr.media.stills import encode_png
from facesr.pipeline import Passage, Restore, make_still
from facesr.record import Face, FaceDetails, FrameRecord
from facesr.settings import Settings

FUSED = "Enhanced by facesr: frames aligned, fused and enlarged, with no learning."
RESTORED = "Enhanced by facesr's neural network. An investigative lead, not an identification."


def make_face(passage: Passage, restore: Restore, settings: Settings) -> Face:
    still = make_still(passage.burst, restore, settings)
    anchor = still.views[0]
    frames = [
        FrameRecord(
            index=view.moment.index,
            field=view.moment.field,
            time_s=round(view.moment.time_s, 6),
            box=view.box.round(2).tolist(),
            crop=view.crop,
            fit=round(fit, 3),
        )
        for view, fit in zip(still.views, still.fits, strict=True)
    ]
    details = FaceDetails(
        **times_of(passage),
        anchor=anchor.moment.index,
        size_px=round(anchor.size_px, 1),
        score=round(anchor.score, 3),
        quality=round(passage.burst.quality, 3),
        padded=anchor.padded,
        frames=sorted(frames, key=lambda frame: (frame.index, frame.field)),
        not_restored=still.not_restored,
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


def times_of(passage: Passage) -> dict[str, float]:
    return {"first_time_s": round(passage.first_time_s, 6), "last_time_s": round(passage.last_time_s, 6)}
