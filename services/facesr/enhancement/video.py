"""Enhances the faces in a compressed video with RTFVE. The result is for watching, never for a still."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import cv2
import numpy as np

from facesr.core.arrays import Floats, Pixels
from facesr.core.boxes import area
from facesr.core.concurrency import on_every_core
from facesr.core.errors import InputError, ModelError
from facesr.core.frames import Frame, Picture
from facesr.core.settings import Settings
from facesr.detection.finder import FaceFinder
from facesr.enhancement.face_enhancer import REFERENCE_ENCODER, FaceEnhancer
from facesr.enhancement.reference_bank import Photo, ReferenceBank
from facesr.enhancement.settings import ENHANCEMENT
from facesr.identity.embedder import Embedder
from facesr.models.catalogue import Model, find_model
from facesr.models.facts import facts_of
from facesr.models.local import LocalRuntime
from facesr.pipeline.driver import step
from facesr.pipeline.source_pipeline import SourcePipeline
from facesr.tracking.track import ActiveTrack
from facesr.video.container import Video
from facesr.video.inputs import Location
from facesr.video.stills import read_still
from facesr.video.video_writer import writing_video

_CAPTION = "Enhanced by facesr. Not evidence."

_FaceInputs = list[tuple[Floats, Pixels, Floats]]
"""For each face in a frame: its box, its references and their features."""


@dataclass
class Enhanced:
    frames: int = 0
    faces: int = 0
    """A face is counted once in each frame."""
    with_references: int = 0
    """How many of the faces the given references were used for."""
    generative: bool = False
    """The model was trained with an adversarial loss."""
    ended_early: str | None = None


def enhance(
    video: Location,
    out: Location,
    references: Location | Iterable[Location] = (),
    *,
    enhancer: str = "rtfve",
    caption: bool = True,
    on_progress: Callable[[int, int | None], None] = lambda _done, _total: None,
) -> Enhanced:
    """`references` are sharp pictures of people in the video. Other faces get their own sharpest frames."""
    model = find_model("enhancer", enhancer)
    facts = facts_of(model)
    generative = facts.generative
    if facts.role != model.role:
        raise ModelError(f"{model.path} is no enhancer from `facesr export`")
    settings, result = Settings(min_face_px=ENHANCEMENT.min_face_px), Enhanced(generative=generative)
    finder, source = FaceFinder(settings), Video(Path(video), Path(video).name, settings)
    paths = [references] if isinstance(references, str | PathLike) else references
    given = [_photo(Path(path), finder) for path in paths]
    words = _CAPTION.replace(".", " (generative).", generative) if caption else ""
    with writing_video(Path(video), Path(out)) as recorder:
        for frame in _enhanced(_with_references(source.frames(), finder, given, model, result), model, words):
            recorder.write(frame, source.record.start_time_s)
            result.frames += 1
            on_progress(result.frames, source.expected_frames)
    result.ended_early = source.record.ended_early
    return result


def _photo(path: Path, finder: FaceFinder) -> Photo:
    rgb = read_still(path).rgb
    faces = finder(rgb).xyxy
    if not len(faces):
        raise InputError(f"{path}: no face was found in this reference")
    return Photo.of(Picture.from_rgb(rgb), faces[area(faces).argmax()])


def _with_references(
    frames: Iterable[Frame], finder: FaceFinder, given: list[Photo], model: Model, result: Enhanced
) -> Iterator[tuple[Frame, _FaceInputs]]:
    """Track the faces, and yield each frame with what the enhancer needs for each of them."""
    pipeline, encoder = SourcePipeline(finder.settings), LocalRuntime(model, REFERENCE_ENCODER)
    embed = Embedder.local()
    banks: dict[ActiveTrack, ReferenceBank] = {}
    for frame in frames:
        step(pipeline, frame, finder.detector, embed)
        if banks.keys() - set(pipeline.tracker.active):
            # A face that was lost just now would flicker until the next detection pass.
            step(pipeline, replace(frame, standalone=True), finder.detector, embed)
        confirmed = (track for track in pipeline.tracker.active if track.tracklet().is_confirmed)
        banks = {track: banks.get(track) or ReferenceBank(given, encoder) for track in confirmed}
        for track, bank in banks.items():
            if track.last_detected.time == frame.time:
                bank.update(Photo.of(frame.picture, track.motion.box))
            result.faces += 1
            result.with_references += bank.is_given
        yield (
            frame,
            [bank.inputs_for(track.motion.predict(frame.time.clock_s)) for track, bank in banks.items()],
        )


def _enhanced(frames: Iterable[tuple[Frame, _FaceInputs]], model: Model, caption: str) -> Iterator[Frame]:
    enhance_face = FaceEnhancer(model)

    def enhance_frame(work: tuple[Frame, _FaceInputs]) -> Frame:
        frame, faces = work
        picture = replace(frame.picture, planes=tuple(plane.copy() for plane in frame.picture.planes))
        for face in faces:
            enhance_face(frame.picture, picture, *face)
        _write_on(picture, caption)
        return replace(frame, picture=picture)

    return on_every_core(enhance_frame, frames)


def _write_on(picture: Picture, caption: str) -> None:
    size = min(picture.width / 640, picture.height / 1200 + 0.1)
    corner = np.rint([10 * size, picture.height - 12 * size]).astype(int)
    for plane in picture.planes if picture.is_rgb else picture.planes[:1]:
        for level, offset in ((16, 1), (235, 0)):
            cv2.putText(plane, caption, (corner + offset).tolist(), cv2.FONT_HERSHEY_SIMPLEX, size, level)
