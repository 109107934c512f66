"""Makes the burst that a person's choice describes: other frames of a face, or those around a drawn box."""

import numpy as np

from facesr.cases.manifest import Choice, FaceRecord
from facesr.cases.recorded_bursts import recorded_burst
from facesr.core import boxes
from facesr.core.bursts import Burst
from facesr.core.errors import InputError
from facesr.detection.detector import Detect
from facesr.restoration.fidelity import face_score
from facesr.restoration.frame_buffer import crop_face
from facesr.restoration.settings import SELECTION
from facesr.tracking.drawn_box import burst_around
from facesr.video.replay import Replay


def burst_of_chosen_frames(face: FaceRecord, choice: Choice, replay: Replay) -> Burst:
    indices = [frame.index for frame in face.frames]
    anchor = face.anchor if choice.anchor is None else choice.anchor
    if unknown := {anchor, *choice.leave_out} - set(indices):
        raise InputError(f"face {face.id} has no frame {min(unknown)}; it has {', '.join(map(str, indices))}")
    if anchor in choice.leave_out:
        raise InputError(f"frame {anchor} is the anchor; choose another anchor to leave it out")
    # The anchor is named by its index alone, so only one of its two fields can stay.
    first = next(frame for frame in face.frames if frame.index == anchor)
    kept = [first, *(frame for frame in face.frames if frame.index not in (anchor, *choice.leave_out))]
    wanted = face.model_copy(update={"anchor": anchor, "frames": kept})
    return recorded_burst(wanted, replay.between(min(indices), max(indices)))


def drawn_frame_index(choice: Choice, replay: Replay) -> int:
    return replay.index_at(choice.time_s or 0) if choice.frame is None else choice.frame


def burst_of_drawn_box(
    choice: Choice, replay: Replay, detect: Detect, min_side_px: float = 4, max_aspect: float = 3
) -> Burst:
    """A box is refused if a side is under `min_side_px`, or over `max_aspect` times the other."""
    index, reach = drawn_frame_index(choice, replay), SELECTION.reach
    frames = list(replay.between(max(index - reach, 0), index + reach)) if index < replay.length else []
    position = next((position for position, frame in enumerate(frames) if frame.time.index == index), None)
    if position is None:
        raise InputError(f"{replay.record.name}: it has no frame {index}")
    picture, box = frames[position].picture, np.array(choice.box).round(2)
    if box.min() < 0 or (box[2:] > (picture.width, picture.height)).any():
        raise InputError(f"the box must lie within the picture, which is {picture.width} x {picture.height}")
    sides = boxes.extent(box)
    if sides.min() < min_side_px or sides.max() > max_aspect * sides.min():
        raise InputError(
            f"the box is x1,y1,x2,y2 around one face: {min_side_px} px or more, and about square"
        )
    crop = crop_face(frames[position], box, 1, 1)
    return burst_around(frames, position, box, face_score(crop.rgb, crop.box_in_crop, detect))
