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
        self._candidates: list[list[Path]] = []
        """The files of each source that was given."""
        self._sha256 = cache(file_sha256)
        for source in find_sources(given, settings):
            if isinstance(source, Stills):
                self._candidates.append(source.paths)
            elif isinstance(source, Video) and isinstance(source.location, Path):
                check_readable(source.location)
                self._candidates.append([source.location])

    def replay(self, record: SourceRecord) -> Replay:
        """Return the recorded source, ready to be read again. Raises `InputError` if it was not given."""
        paths = [path for candidate in self._candidates for path in candidate]
        by_name = {path.name: path for path in paths}
        names = record.files or [Path(record.name).name]
        namesakes = [by_name[name] for name in names if name in by_name]
        if not record.sha256:
            # A sequence or a stream gets its hash at its end, so one that was interrupted has only its name.
            if record.kind != "camera" and record.ended_early and len(namesakes) == len(names):
                return self._replay(namesakes, record)
            raise InputError(
                f"{record.name}: it has no hash, as a live camera has none, so it cannot be read again"
            )
        for files in [*self._candidates, namesakes] if record.files else ():
            if len(files) == len(names) and self._sequence_sha256(files, record) == record.sha256:
                return self._replay(files, record)
        for path in sorted(paths, key=lambda path: path not in namesakes):
            if self._sha256(path) == record.sha256:
                return self._replay([path], record)
        raise InputError(f"{record.name}: no source that was given has its SHA-256, {record.sha256}")

    def _replay(self, files: list[Path], record: SourceRecord) -> Replay:
        return Replay(files if len(files) > 1 or record.kind == "still" else files[0], record, self._settings)

    def _sequence_sha256(self, files: list[Path], record: SourceRecord) -> str | None:
        if not record.undecoded_packets:
            return sequence_sha256(map(self._sha256, files))
        # Only the files that could be read count, and reading shows which they are.
        stills = Stills(files, record.name, self._settings)
        deque(stills.frames(), maxlen=0)
        return stills.record.sha256
