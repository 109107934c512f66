"""The main job: footage to a folder with one still of each person."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from threading import Event

from facesr.api.engine import Engine, LocalEngine, provenance
from facesr.errors import InputError, NothingReadError
from facesr.media.inputs import Location, find_sources
from facesr.media.picture import Frame
from facesr.media.results import ResultFolder
from facesr.media.source import Progress, Source, printable
from facesr.pipeline import passages_in
from facesr.record import FaceRecord, FailureRecord, Manifest
from facesr.settings import Settings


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
    sources = find_sources(inputs, settings)
    if len(sources) > 1 and not settings.max_seconds and any(s.record.kind == "camera" for s in sources):
        raise InputError(
            "inputs are read in turn and a camera never ends; give it alone, or set --max-seconds"
        )
    with ResultFolder(Path(out)) as folder:
        manifest = restore_sources(sources, folder, LocalEngine(settings), settings, on_progress, stop)
        folder.finish(manifest)
    return manifest


def restore_sources(
    sources: list[Source],
    folder: ResultFolder,
    engine: Engine,
    settings: Settings,
    on_progress: Callable[[Progress], None],
    stop: Event,
    on_face: Callable[[FaceRecord], None] = lambda _: None,
) -> Manifest:
    """Put each source's pictures in the folder, and return the manifest that would finish it."""
    faces: list[FaceRecord] = []
    failures: dict[str, FailureRecord] = {}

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
        live = source.record.kind == "camera"
        for passage in passages_in(watched(source, done, found), engine.detect, settings, live):
            face = engine.face(passage, settings)
            found[face.number] = folder.put_face(done + 1, source.record.name, face)
            on_face(found[face.number])
        faces += sorted(found.values(), key=lambda face: face.anchor)

    if len(failures) == len(sources):
        raise NothingReadError([failure.error for failure in failures.values()])
    return Manifest(
        **dict(provenance(engine, settings)),
        sources=[source.record for source in sources if source.record.name not in failures],
        failures=list(failures.values()),
        faces=faces,
    )
