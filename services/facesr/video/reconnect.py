"""A camera as one source, across its connections."""

import logging
import time
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from dataclasses import replace
from math import inf

from facesr.core.errors import InputError
from facesr.core.frames import Frame, FrameTime
from facesr.video.container import Video
from facesr.video.rtsp import back_off_s

PATIENCE_S = 60.0
_COUNTS = ("frames", "timestamp_jumps", "undecoded_packets", "damaged_frames")


class Reconnecting:
    """After a drop, frames are counted on, and their times include the time away."""

    expected_frames: int | None = None

    def __init__(self, camera: Video, stopped_within: Callable[[float], bool]) -> None:
        """`stopped_within` waits so many seconds, or until the run is stopped."""
        self._camera, self._stopped_within, self.record = camera, stopped_within, camera.record

    def frames(self) -> Generator[Frame]:
        record, settings = self.record, self._camera.settings
        with closing(self._camera.frames()) as frames:
            for frame in frames:
                heard_s = time.monotonic()
                yield frame
        failures = 0
        while record.ended_early:
            if not failures:
                logging.getLogger(__name__).warning("%s: %s; trying again", record.name, record.ended_early)
            if self._stopped_within(back_off_s(failures)):
                return
            away_s = time.monotonic() - heard_s
            if away_s > PATIENCE_S or settings.is_over(record.duration_s + away_s):
                return
            failures += 1
            with suppress(InputError), closing(self._again(heard_s)) as frames:
                for frame in frames:
                    heard_s, failures = time.monotonic(), 0
                    yield frame

    def _again(self, heard_s: float) -> Generator[Frame]:
        record, before, settings = self.record, self.record.model_copy(), self._camera.settings
        unlimited = settings.model_copy(update=dict.fromkeys(["start_s", "end_s", "max_seconds"]))
        video, shift_s = Video(self._camera.location, record.name, unlimited), -inf
        with closing(video.frames()) as frames:
            for frame in frames:
                if shift_s < 0:
                    shift_s = before.duration_s + time.monotonic() - heard_s
                    record.reconnections, record.ended_early = (before.reconnections or 0) + 1, None
                own = frame.time
                moment = FrameTime(
                    before.frames + own.index, own.time_s + shift_s, own.clock_s + shift_s, own.field
                )
                if settings.is_over(moment.clock_s):
                    return
                for name in _COUNTS:
                    setattr(record, name, getattr(before, name) + getattr(video.record, name))
                record.duration_s = round(video.record.duration_s + shift_s, 6)
                yield replace(frame, time=moment)
        record.ended_early = video.record.ended_early
