"""The main job: footage to a folder with one still of each person."""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from threading import Event

from facesr.cases.batch import Batch, Hooks
from facesr.cases.manifest import Manifest
from facesr.cases.result_writer import ResultWriter
from facesr.core.errors import InputError
from facesr.core.settings import Settings
from facesr.pipeline.engine import Engine, LocalEngine, provenance
from facesr.video.container import Video
from facesr.video.inputs import Location, find_sources
from facesr.video.reconnect import ReconnectPolicy
from facesr.video.sequence import Stills
from facesr.video.source import Progress, Source


def restore(
    inputs: Location | Iterable[Location],
    out: Location,
    settings: Settings | None = None,
    *,
    camera_ca: Location | None = None,
    reconnect: ReconnectPolicy | None = None,
    on_progress: Callable[[Progress], None] = lambda _: None,
    stop: Event | None = None,
) -> Manifest:
    """Write a still of each face in videos, stills, folders or RTSP cameras to the folder `out`.

    An input that cannot be read is listed in the manifest's `failures` and the others go on. If
    none can be read, this raises `InputError` and writes nothing. Setting `stop` ends the reading
    and keeps the faces so far. `on_progress` is called from other threads, one at a time.

    If a run over files is interrupted, the same call goes on from its last checkpoint.

    `camera_ca` is a PEM file of the certificates to trust for `rtsps://`, in place of the system's.
    """
    settings = settings or Settings()
    sources = find_sources(inputs, settings, camera_ca, reconnect)
    if len(sources) > 1 and not settings.max_seconds and any(s.record.kind == "camera" for s in sources):
        raise InputError(
            "inputs are read in turn and a camera never ends; give it alone, or set --max-seconds"
        )
    hooks = Hooks(on_progress=on_progress, stop=stop or Event())
    return restore_sources(sources, Path(out), LocalEngine(settings), settings, hooks)


def restore_sources(
    sources: list[Source], out: Path, engine: Engine, settings: Settings, hooks: Hooks
) -> Manifest:
    with ResultWriter(out, provenance(engine, settings), _fingerprint(sources)) as writer:
        with Batch(sources, writer, engine, settings, hooks) as batch:
            batch.run()
        return writer.finish(engine.embed)


def _fingerprint(sources: list[Source]) -> str | None:
    """Return a hash that changes if any input file does, without reading them. A camera has none."""
    digest = hashlib.sha256()
    for source in sources:
        if isinstance(source, Stills):
            paths = source.paths
        elif isinstance(source, Video) and isinstance(source.location, Path):
            paths = [source.location]
        else:
            return None
        digest.update(ascii(source.record.name).encode())
        for path in paths:
            with suppress(OSError, ValueError):
                status = path.stat()
                digest.update(f" {status.st_size} {status.st_mtime_ns}".encode())
    return digest.hexdigest()
