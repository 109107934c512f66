"""Makes a passage's pictures, and describes them for the manifest."""

from collections.abc import Iterable

from facesr.errors import InputError
from facesr.media.picture import Frame
from facesr.media.stills import encode_png
from facesr.pipeline import Passage, Restore, make_still
from facesr.record import Face, FaceDetails, FaceRecord, FrameRecord
from facesr.settings import Settings
from facesr.stages.buffer import Burst, View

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
            agreement=round(still.fidelity.agreements[place], 3) if still.fidelity else None,
        )
        for place, (view, fit) in enumerate(zip(still.views, still.fits, strict=True))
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


def recorded_burst(face: FaceRecord, frames: Iterable[Frame]) -> Burst:
    """The face's views, cut again from frames among which are its own."""
    views = [view for frame in frames for view in recorded_views(face, frame)]
    return burst_of(face, views)


def recorded_views(face: FaceRecord, frame: Frame) -> list[View]:
    """One, if the face was made from this frame."""
    here = [it for it in face.frames if (it.index, it.field) == (frame.moment.index, frame.moment.field)]
    for left, _, right, _ in (recorded.crop for recorded in here):
        if right - left > 4 * max(frame.picture.width, frame.picture.height):
            raise InputError(
                f"face {face.id}: the crop of frame {frame.moment.index} is not one that facesr makes"
            )
    return [View.again(frame, recorded, face.score) for recorded in here]


def burst_of(face: FaceRecord, views: list[View]) -> Burst:
    if len(views) != len(face.frames):
        raise InputError(f"face {face.id}: the source does not have all of its frames")
    return Burst(tuple(sorted(views, key=lambda view: view.moment.index != face.anchor)))


def times_of(passage: Passage) -> dict[str, float]:
    return {"first_time_s": round(passage.first_time_s, 6), "last_time_s": round(passage.last_time_s, 6)}
