"""Reads frames of a recorded source again, by index, without decoding all that comes before."""

from bisect import bisect_right
from collections.abc import Generator, Sequence
from contextlib import closing
from io import RawIOBase
from pathlib import Path

from facesr.core.errors import InputError
from facesr.core.frames import Frame
from facesr.core.records import SourceRecord
from facesr.core.settings import Settings
from facesr.video.container import Video
from facesr.video.keyframe_index import Keyframe, VideoFrom, index_keyframes
from facesr.video.sequence import Stills
from facesr.video.source import Source

_SAME_TIME_S = 1e-4


class Replay:
    """`location` is a video, or the stills. Without `keyframes`, reading always starts at the beginning."""

    def __init__(
        self,
        location: Path | RawIOBase | list[Path],
        record: SourceRecord,
        settings: Settings,
    ) -> None:
        self._location, self.record = location, record
        self.keyframes: Sequence[Keyframe] = ()
        self._settings = Settings(fps=settings.fps, pixel_aspect=settings.pixel_aspect)

    @property
    def length(self) -> int:
        """One more than the last index that the run read."""
        return len(self.record.files or ()) or self.record.frames

    def source(self, settings: Settings) -> Source:
        """Return the whole source with an empty record, to be searched again with these settings."""
        if isinstance(self._location, list):
            return Stills(self._location, self.record.name, settings)
        return Video(self._location, self.record.name, settings)

    def index_keyframes(self) -> list[Keyframe]:
        """Return the keyframes to seek to. There are none unless each packet gave one frame."""
        record = self.record
        if isinstance(self._location, list) or record.losses or record.timestamp_jumps or record.assumed_fps:
            return []
        keyframes, frames = index_keyframes(self._video())
        return keyframes if frames == record.frames else []

    def between(self, first: int, last: int) -> Generator[Frame]:
        at = bisect_right(self.keyframes, first, key=lambda keyframe: keyframe.index)
        with closing(self._from(self.keyframes[at - 1] if at else None, first)) as frames:
            for frame in frames:
                if frame.time.index > last:
                    return
                if frame.time.index >= first:
                    yield frame

    def index_at(self, time_s: float) -> int:
        """Return the index of the frame that is showing at this time."""
        at = bisect_right(self.keyframes, time_s + _SAME_TIME_S, key=lambda keyframe: keyframe.time_s)
        index, shown_s = None, 0.0
        with closing(self._from(self.keyframes[at - 1] if at else None, 0)) as frames:
            for frame in frames:
                if index is not None and frame.time.time_s > time_s + _SAME_TIME_S:
                    return index
                index, shown_s = frame.time.index, frame.time.time_s
        if index is None or time_s > max(shown_s, self.record.duration_s):
            raise InputError(f"{self.record.name}: it ends at {shown_s:.2f} s, before {time_s:g} s")
        return index

    def _from(self, keyframe: Keyframe | None, first: int) -> Generator[Frame]:
        if isinstance(self._location, list):
            yield from Stills(self._location, self.record.name, self._settings).frames(first)
            return
        if keyframe:
            with closing(VideoFrom(self._video(), keyframe).frames()) as frames:
                frame = next(frames, None)
                # Not every format seeks exactly, and not every marked keyframe is whole.
                if frame and abs(frame.time.time_s - keyframe.time_s) < _SAME_TIME_S:
                    yield frame
                    yield from frames
                    return
        yield from self._video().frames()

    def _video(self) -> Video:
        assert not isinstance(self._location, list)
        if not isinstance(self._location, Path):
            self._location.seek(0)
        video = Video(self._location, self.record.name, self._settings)
        video.record = self.record.model_copy(update={"frames": 0})
        return video
