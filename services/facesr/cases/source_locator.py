"""Finds the footage that a result was made from, among what the user names."""

from collections import deque
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from facesr.core.errors import InputError
from facesr.core.records import SourceRecord
from facesr.core.settings import Settings
from facesr.files import file_sha256
from facesr.video.container import Video
from facesr.video.inputs import Location, find_sources
from facesr.video.limits import check_readable
from facesr.video.replay import Replay
from facesr.video.sequence import Stills, sequence_sha256


class SourceLocator:
    """Files are known by their hashes, so they may have been renamed."""

    def __init__(self, given: Location | Iterable[Location], settings: Settings) -> None:
        self._settings = settings
        self._runs: list[list[Path]] = []
        self._sha256 = cache(file_sha256)
        for source in find_sources(given, settings):
            if isinstance(source, Stills):
                self._runs.append(source.paths)
            elif isinstance(source, Video) and isinstance(source.location, Path):
                check_readable(source.location)
                self._runs.append([source.location])

    def replay(self, record: SourceRecord) -> Replay:
        if not record.sha256:
            raise InputError(
                f"{record.name}: it has no hash, as a live camera has none, so it cannot be read again"
            )
        paths = [path for run in self._runs for path in run]
        if record.files:
            named = {path.name: path for path in paths}
            for run in [*self._runs, [named[name] for name in record.files if name in named]]:
                if len(run) == len(record.files) and self._run_sha256(run, record) == record.sha256:
                    return Replay(run, record, self._settings)
        for path in sorted(paths, key=lambda path: path.name != Path(record.name).name):
            if self._sha256(path) == record.sha256:
                return Replay([path] if record.kind == "still" else path, record, self._settings)
        raise InputError(f"{record.name}: no source that was given has its SHA-256, {record.sha256}")

    def _run_sha256(self, run: list[Path], record: SourceRecord) -> str | None:
        if not record.undecoded_packets:
            return sequence_sha256(map(self._sha256, run))
        # Only the files that could be read count, and reading shows which they are.
        stills = Stills(run, record.name, self._settings)
        deque(stills.frames(), maxlen=0)
        return stills.record.sha256
