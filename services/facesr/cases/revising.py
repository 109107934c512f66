"""Restores a face again by a person's choice. The result is a new face, and nothing is replaced."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from facesr.cases.chosen_bursts import burst_of_chosen_frames, burst_of_drawn_box
from facesr.cases.folder import FACES, filed, read_manifest, write_result
from facesr.cases.manifest import Choice, FaceRecord, Manifest, Revision
from facesr.cases.source_locator import SourceLocator
from facesr.core.bursts import TrackResult
from facesr.core.errors import ModelError, OutputError
from facesr.core.records import Face, SourceRecord
from facesr.core.settings import Settings
from facesr.files import writing_to
from facesr.models.catalogue import SHIPPED
from facesr.pipeline.engine import Engine, LocalEngine, software
from facesr.pipeline.method import METHOD_VERSION
from facesr.video.inputs import Location
from facesr.video.replay import Replay

INHERITED = ("quality", "first_time_s", "last_time_s", "first_seen", "last_seen", "absences")
"""A face that is made from other frames of an earlier one keeps these fields, which describe the track."""
LOCK = ".revise.lock"


def revise(
    folder: Location, sources: Location | Iterable[Location], choice: Choice, *, restorer: str | None = None
) -> FaceRecord:
    """Add the face that the choice gives to a result folder. `sources` holds its footage."""
    folder = Path(folder)
    manifest = read_manifest(folder)
    settings = settings_of(manifest, restorer)
    if not restorer and _has_own_restorer(manifest):
        raise ModelError("this result was made with your own restorer; name it with --restorer")
    replay = SourceLocator(sources, settings).replay(source_for(manifest, choice))
    replay.keyframes = replay.index_keyframes()
    face, revision = revised(manifest, choice, replay, LocalEngine(settings), settings)
    with writing_to(folder), _locked(folder):
        # Another run may have added a face meanwhile.
        manifest = read_manifest(folder)
        record, pictures = filed(next(free_ids(manifest)), replay.record.name, face)
        record.revision = revision
        manifest.add_revised(record)
        (folder / FACES).mkdir(exist_ok=True)
        for relative, png in pictures.items():
            (folder / relative).write_bytes(png)
        write_result(folder, manifest)
    return record


def settings_of(manifest: Manifest, restorer: str | None = None) -> Settings:
    """Return the result's settings. Its models' paths are not followed, because a manifest is only data."""
    return Settings.among(manifest.settings | {"detector": None, "restorer": restorer, "embedder": None})


def source_for(manifest: Manifest, choice: Choice) -> SourceRecord:
    return manifest.source(manifest.face(choice.face).source if choice.face else choice.source)


def free_ids(manifest: Manifest) -> Iterator[str]:
    """Yield the ids that a revised face may take, in order."""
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
    """Return the face that the choice gives, and the record of how it was made."""
    face = chosen_face(choice, manifest.face(choice.face) if choice.face else None, replay, engine, settings)
    made = datetime.now(UTC).replace(microsecond=0)
    return face, Revision(
        choice=choice, made=made, by=by, software=software(), method=METHOD_VERSION, models=engine.models()
    )


def chosen_face(
    choice: Choice, earlier: FaceRecord | None, replay: Replay, engine: Engine, settings: Settings
) -> Face:
    """Make the face from the chosen frames of an `earlier` one or, if there is none, from the drawn box."""
    if not earlier:
        burst = burst_of_drawn_box(choice, replay, engine.detect)
        return engine.start_face(TrackResult.spanning(burst), settings).result()
    burst = burst_of_chosen_frames(earlier, choice, replay)
    face = engine.start_face(TrackResult.spanning(burst), settings).result()
    inherited = {name: getattr(earlier, name) for name in INHERITED}
    return replace(face, details=face.details.model_copy(update=inherited))


def _has_own_restorer(manifest: Manifest) -> bool:
    if manifest.settings.get("restorer") in SHIPPED["restorer"]:
        return False
    # Before there was a method on record, only a shipped model's record said what it was trained on.
    return bool(manifest.method) or not any(it.role == "restorer" and it.trained_on for it in manifest.models)


@contextmanager
def _locked(folder: Path, timeout_s: float = 30) -> Iterator[None]:
    """The operating system releases this lock when its holder ends, however that happens."""
    try:
        with FileLock(folder / LOCK, timeout=timeout_s):
            try:
                yield
            finally:
                # A waiter that finds its file gone makes a new one. On Windows, filelock removes the file.
                with suppress(PermissionError):
                    (folder / LOCK).unlink(missing_ok=True)
    except Timeout:
        raise OutputError(
            f"{folder} is being revised by another run; try again when that has ended"
        ) from None
