"""Restores a face again by a person's choice. The result is a new face: nothing is replaced."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

import numpy as np

from facesr.cases.folder import FACES, filed, read_manifest, write_result
from facesr.cases.manifest import Choice, FaceRecord, Manifest, Revision
from facesr.cases.recorded_bursts import recorded_burst
from facesr.cases.source_locator import SourceLocator
from facesr.core import boxes
from facesr.core.bursts import Burst, TrackResult
from facesr.core.errors import InputError, ModelError, OutputError
from facesr.core.records import Face, SourceRecord
from facesr.core.settings import Settings
from facesr.files import writing_to
from facesr.models.catalogue import SHIPPED
from facesr.pipeline.engine import Engine, LocalEngine, software
from facesr.pipeline.method import METHOD_VERSION
from facesr.restoration.fidelity import face_score
from facesr.restoration.frame_buffer import crop_face
from facesr.restoration.settings import SELECTION
from facesr.tracking.drawn_box import burst_around
from facesr.video.inputs import Location
from facesr.video.replay import Replay

_LEAST_BOX_PX = 4
_MOST_OBLONG = 3


def revise(
    folder: Location, sources: Location | Iterable[Location], choice: Choice, *, restorer: str | None = None
) -> FaceRecord:
    """Add the face that the choice gives to a result folder. `sources` holds its footage."""
    folder = Path(folder)
    read_manifest(folder)  # So that no lock is made in a folder that is not a result.
    with _alone_in(folder):
        manifest = read_manifest(folder)
        settings = settings_of(manifest, restorer)
        if not restorer and manifest.settings.get("restorer") not in SHIPPED["restorer"]:
            raise ModelError("this result was made with your own restorer; name it with --restorer")
        replay = SourceLocator(sources, settings).replay(source_for(manifest, choice))
        replay.keyframes = replay.index_keyframes()
        face, revision = revised(manifest, choice, replay, LocalEngine(settings), settings)
        record, files = filed(next(free_ids(manifest)), replay.record.name, face)
        record.revision = revision
        manifest.faces.append(record)
        with writing_to(folder):
            for relative, png in files.items():
                (folder / relative).write_bytes(png)
            write_result(folder, manifest)
    return record


def settings_of(manifest: Manifest, restorer: str | None = None) -> Settings:
    """Those that the result was made with. Its models' paths are not followed: a manifest is only data."""
    return Settings.among(manifest.settings | {"detector": None, "restorer": restorer})


def source_for(manifest: Manifest, choice: Choice) -> SourceRecord:
    return manifest.source(manifest.face(choice.face).source if choice.face else choice.source)


def free_ids(manifest: Manifest) -> Iterator[str]:
    taken = {face.id for face in manifest.faces}
    return (face_id for number in count(1) if (face_id := f"m-{number:03d}") not in taken)


def revised(
    manifest: Manifest,
    choice: Choice,
    replay: Replay,
    engine: Engine,
    settings: Settings,
    by: str | None = None,
) -> tuple[Face, Revision]:
    if choice.face:
        earlier = manifest.face(choice.face)
        burst = _chosen_frames(earlier, choice, replay)
    else:
        burst = _drawn(choice, replay, engine)
    face = engine.start_face(TrackResult.spanning(burst), settings).result()
    if choice.face:
        inherited = ("quality", "first_time_s", "last_time_s", "first_seen", "last_seen")
        details = face.details.model_copy(update={name: getattr(earlier, name) for name in inherited})
        face = replace(face, details=details)
    made = datetime.now(UTC).replace(microsecond=0)
    return face, Revision(
        choice=choice, made=made, by=by, software=software(), method=METHOD_VERSION, models=engine.models()
    )


def _chosen_frames(face: FaceRecord, choice: Choice, replay: Replay) -> Burst:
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


def _drawn(choice: Choice, replay: Replay, engine: Engine) -> Burst:
    index = replay.index_at(choice.time_s or 0) if choice.frame is None else choice.frame
    frames = (
        list(replay.between(max(index - SELECTION.reach, 0), index + SELECTION.reach))
        if index < replay.length
        else []
    )
    at = next((place for place, frame in enumerate(frames) if frame.time.index == index), None)
    if at is None:
        raise InputError(f"{replay.record.name}: it has no frame {index}")
    picture, box = frames[at].picture, np.array(choice.box).round(2)
    if box.min() < 0 or (box[2:] > (picture.width, picture.height)).any():
        raise InputError(f"the box must lie within the picture, which is {picture.width} x {picture.height}")
    sides = boxes.extent(box)
    if sides.min() < _LEAST_BOX_PX or sides.max() > _MOST_OBLONG * sides.min():
        raise InputError(
            f"the box is x1,y1,x2,y2 around one face: {_LEAST_BOX_PX} px or more, and about square"
        )
    view = crop_face(frames[at], box, 1, 1)
    return burst_around(frames, at, box, face_score(view.rgb, view.box_in_crop, engine.detect))


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    lock = folder / FACES / "revising.lock"
    with writing_to(folder):
        lock.parent.mkdir(exist_ok=True)
        try:
            lock.touch(exist_ok=False)
        except FileExistsError:
            raise OutputError(
                f"{folder} is being revised by another run; if it is not, delete {lock}"
            ) from None
    try:
        yield
    finally:
        lock.unlink()
