"""The main job: footage to a folder with one still of each person."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from threading import Event

import av
import cv2

from facesr import __version__
from facesr.api.describe import describe_face
from facesr.errors import InputError, NothingReadError
from facesr.media.inputs import find_sources
from facesr.media.picture import Frame
from facesr.media.results import ResultFolder
from facesr.media.source import Source, printable
from facesr.models.catalogue import find_model
from facesr.models.local import LocalRuntime
from facesr.pipeline import make_still, passages_in
from facesr.record import FaceRecord, FailureRecord, Manifest, ModelRecord
from facesr.settings import Settings
from facesr.stages.detect import Detector
from facesr.stages.restore import Restorer

Location = str | PathLike[str]


@dataclass(frozen=True)
class Progress:
    source: str
    sources_done: int
    sources: int
    frames: int
    expected_frames: int | None
    faces: int


def restore(
    inputs: Location | Iterable[Location],
    out: Location,
    settings: Settings | None = None,
    *,
    on_progress: Callable[[Progress], None] = lambda _: None,
    stop: Event | None = None,
) -> Manifest:
    """Write a still of each face in videos, stills, folders or RTSP cameras to the folder `out`.

    An input that cannot be read is listed in the manifest's `failures` and the others go on. If
    none can be read, this raises `InputError` and writes nothing. Setting `stop` ends the reading
    and keeps the faces so far.
    """
    settings, stop = settings or Settings(), stop or Event()
    sources = find_sources([inputs] if isinstance(inputs, str | PathLike) else inputs, settings)
    if not sources:
        raise InputError("no input was given")
    if len(sources) > 1 and not settings.max_seconds and any(s.record.kind == "camera" for s in sources):
        raise InputError(
            "inputs are read in turn and a camera never ends; give it alone, or set --max-seconds"
        )
    faces: list[FaceRecord] = []
    failures: dict[str, FailureRecord] = {}
    with ResultFolder(Path(out)) as folder:
        detector = Detector(LocalRuntime(find_model("detector", settings.detector)))
        restorer = Restorer(LocalRuntime(find_model("restorer", settings.restorer)))

        def watched(source: Source, done: int, found: dict[int, FaceRecord]) -> Iterator[Frame]:
            record = source.record
            try:
                if stop.is_set():
                    raise InputError(f"{record.name}: not read, because the run was stopped")
                with closing(source.frames()) as frames:
                    for frame in frames:
                        yield frame
                        count = len(faces) + len(found)
                        on_progress(
                            Progress(
                                record.name, done, len(sources), record.frames, source.expected_frames, count
                            )
                        )
                        if stop.is_set():
                            record.ended_early = "stopped on request"
                            return
            except InputError as error:
                failures[record.name] = FailureRecord(name=record.name, error=printable(str(error)))

        for done, source in enumerate(sources):
            found: dict[int, FaceRecord] = {}
            for passage in passages_in(watched(source, done, found), detector, settings):
                if not passage.final and source.record.kind != "camera":
                    continue  # Nobody waits for an early still from a file.
                still = make_still(passage.burst, restorer, settings)
                face_id = f"{done + 1}-{passage.track:03d}"
                found[passage.track] = describe_face(face_id, source.record.name, passage, still, folder)
            faces += sorted(found.values(), key=lambda face: face.anchor)

        if len(failures) == len(sources):
            raise NothingReadError([failure.error for failure in failures.values()])
        manifest = Manifest(
            software={"facesr": __version__, "PyAV": av.__version__, "OpenCV": cv2.__version__},
            sources=[source.record for source in sources if source.record.name not in failures],
            failures=list(failures.values()),
            models=[
                ModelRecord(
                    name=printable(r.model.name),
                    role=r.model.role,
                    sha256=r.model.sha256,
                    runtime=r.description,
                )
                for r in (detector.runtime, restorer.runtime)
            ],
            settings=settings.model_dump(),
            faces=faces,
        )
        folder.finish(manifest)
    return manifest
