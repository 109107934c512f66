"""Writes a still's pictures and describes them for the manifest."""

from facesr.media.results import ResultFolder
from facesr.pipeline import Passage, Still
from facesr.record import FaceRecord, FrameRecord, ImageRecord

_FUSED = "Enhanced by facesr: frames aligned, fused and enlarged, with no learning."
_RESTORED = "Enhanced by facesr's neural network. An investigative lead, not an identification."


def describe_face(
    face_id: str, source: str, passage: Passage, still: Still, folder: ResultFolder
) -> FaceRecord:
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
    if still.restored is None:
        # An earlier passage of the same track may have had one.
        folder.remove_picture(f"{face_id}-restored")
    images = ImageRecord(
        original=folder.put_picture(f"{face_id}-original", still.original),
        fused=folder.put_picture(f"{face_id}-fused", still.fused, _FUSED),
        restored=None
        if still.restored is None
        else folder.put_picture(f"{face_id}-restored", still.restored, _RESTORED),
    )
    return FaceRecord(
        id=face_id,
        source=source,
        first_time_s=round(passage.first_time_s, 6),
        last_time_s=round(passage.last_time_s, 6),
        anchor=anchor.moment.index,
        size_px=round(anchor.size_px, 1),
        score=round(anchor.score, 3),
        quality=round(passage.burst.quality, 3),
        padded=anchor.padded,
        frames=sorted(frames, key=lambda frame: (frame.index, frame.field)),
        images=images,
        not_restored=still.not_restored,
    )
