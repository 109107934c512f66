"""The main job: footage to a folder with one still of each person."""

from collections.abc import Callable, Iterable
from pathlib import Path
from threading import Event

from facesr.cases.batch import Batch
from facesr.cases.folder import ResultFolder
from facesr.cases.manifest import FaceRecord, FailureRecord, Manifest
from facesr.core.errors import InputError, NothingReadError
from facesr.core.settings import Settings
from facesr.pipeline.engine import Engine, LocalEngine, provenance
from facesr.video.inputs import Location, find_sources
from facesr.video.source import Progress, Source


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
    and keeps the faces so far. `on_progress` is called from other threads, one at a time.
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
    with Batch(sources, folder, engine, settings, on_progress, on_face, stop) as batch:
        results = batch.run()
    failures = [result for result in results if isinstance(result, FailureRecord)]
    if len(failures) == len(sources):
        raise NothingReadError([failure.error for failure in failures])
    read = [(it, faces) for it, faces in zip(sources, results, strict=True) if isinstance(faces, list)]
    return Manifest(
        **dict(provenance(engine, settings)),
        sources=[source.record for source, _ in read],
        failures=failures,
        faces=[face for _, faces in read for face in faces],
    )
