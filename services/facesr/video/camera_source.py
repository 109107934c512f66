"""A live camera as one source of frames, across all its connections."""

import time
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from threading import Event

from facesr.core.errors import InputError
from facesr.core.frames import Frame
from facesr.core.records import SourceRecord
from facesr.core.settings import Settings
from facesr.video.decoder import Decoder, StreamInfo
from facesr.video.reconnect import StoppedWithin
from facesr.video.rtsp import RtspCamera
from facesr.video.rtsp_connection import RtspConnection

_COUNTERS = ("frames", "timestamp_jumps", "undecoded_packets", "damaged_frames")
_PICTURE_FIELDS = ("codec", "width", "height", "rotation", "flipped", "pixel_aspect", "start_time_s")


class CameraSource:
    """After a drop, the frame numbers go on, and the times include the outage."""

    expected_frames: int | None = None

    def __init__(self, camera: RtspCamera, settings: Settings) -> None:
        self.record = SourceRecord(name=camera.name, kind="camera")
        self.camera, self._settings = camera, settings
        self._stopped_within: StoppedWithin = Event().wait
        self._last_frame_at: float | None = None

    def stop_with(self, stopped_within: StoppedWithin) -> None:
        """Let the run's stop signal end any wait for the camera."""
        self._stopped_within = stopped_within

    def frames(self) -> Generator[Frame]:
        settings = self._settings
        with closing(self.camera.connections(self._stopped_within, settings.time_limit_s)) as connections:
            for connection in connections:
                yield from self._decode(connection)
                self.record.ended_early = connection.drop_cause
        if self.record.duration_s <= (settings.start_s or 0):
            raise InputError(f"{self.record.name}: it has no frame in the time range that was asked for")

    def _decode(self, connection: RtspConnection) -> Generator[Frame]:
        """Decode one connection, whose clock starts at 0, and move its frames onto the source's timeline."""
        before, part = self.record.model_copy(), SourceRecord(name=self.record.name, kind="camera")
        unlimited = self._settings.model_copy(update=dict.fromkeys(["start_s", "end_s", "max_seconds"]))
        decoder = Decoder(StreamInfo.of(connection.stream), part, unlimited, part.name)
        offset_s = 0.0
        if self._last_frame_at is not None:
            offset_s = before.duration_s + time.monotonic() - self._last_frame_at
            self.record.reconnections, self.record.ended_early = (before.reconnections or 0) + 1, None
        for frame in decoder.frames(connection.packets()):
            self._last_frame_at, own = time.monotonic(), frame.time
            shifted = replace(
                own,
                index=before.frames + own.index,
                time_s=own.time_s + offset_s,
                clock_s=own.clock_s + offset_s,
            )
            if self._settings.is_over(shifted.clock_s):
                return
            self._update_record(before, part, offset_s)
            if shifted.clock_s >= (self._settings.start_s or 0):
                yield replace(frame, time=shifted)
        self._update_record(before, part, offset_s)

    def _update_record(self, before: SourceRecord, part: SourceRecord, offset_s: float) -> None:
        """Make the record the sum of the earlier connections and the current one."""
        record = self.record
        if not record.width:
            for name in _PICTURE_FIELDS:
                setattr(record, name, getattr(part, name))
        for name in _COUNTERS:
            setattr(record, name, getattr(before, name) + getattr(part, name))
        record.interlaced |= part.interlaced
        record.duration_s = round(part.duration_s + offset_s, 6)
