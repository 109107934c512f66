"""Reads frames of a recorded source again, by index, without decoding all that comes before."""

from bisect import bisect_right
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from io import RawIOBase
from itertools import dropwhile
from pathlib import Path

import av
from av.container import InputContainer

from facesr.errors import InputError
from facesr.media.decoder import Decoder
from facesr.media.picture import Frame
from facesr.media.sequence import Stills
from facesr.media.video import Video, video_stream
from facesr.record import SourceRecord
from facesr.settings import Settings

_SAME_TIME_S = 1e-4


@dataclass(frozen=True)
class Entry:
    """A key frame from which decoding gives the same frames as from the start."""

    index: int
    time_s: float
    stamp: int


class Replay:
    """`location` is a video, or the stills. Without `entries`, reading always starts at the beginning."""

    def __init__(
        self,
        location: Path | RawIOBase | list[Path],
        record: SourceRecord,
        settings: Settings,
    ) -> None:
        self._location, self.record = location, record
        self.entries: Sequence[Entry] = ()
        self._settings = Settings(fps=settings.fps, pixel_aspect=settings.pixel_aspect)

    @property
    def length(self) -> int:
        """One more than the last index that the run read."""
        return len(self.record.files or ()) or self.record.frames

    def find_entries(self) -> list[Entry]:
        """Reads the file without decoding it. There are none unless each packet gave one frame."""
        record = self.record
        if isinstance(self._location, list) or record.losses or record.timestamp_jumps or record.assumed_fps:
            return []
        with self._video(None).open() as container:
            stream = video_stream(container, record.name)
            if container.format.name == "avi" and stream.codec_context.has_b_frames:
                return []
            packets = [(p.pts, p.is_keyframe) for p in container.demux(stream) if p.size]
            tick_s = float(stream.time_base or 0)
        stamps = sorted({stamp for stamp, _ in packets if stamp is not None})
        if not len(stamps) == len(packets) == record.frames:
            return []
        # A key frame that is shown after frames that follow it cannot be started from.
        return [
            Entry(index, stamps[index] * tick_s - record.start_time_s, stamps[index])
            for index, (stamp, is_key) in enumerate(packets)
            if index and is_key and stamp == stamps[index]
        ]

    def between(self, first: int, last: int) -> Generator[Frame, None, None]:
        at = bisect_right(self.entries, first, key=lambda entry: entry.index)
        with closing(self._from(self.entries[at - 1] if at else None, first)) as frames:
            for frame in frames:
                if frame.moment.index > last:
                    return
                if frame.moment.index >= first:
                    yield frame

    def index_at(self, time_s: float) -> int:
        """Of the frame that is showing at this time."""
        at = bisect_right(self.entries, time_s + _SAME_TIME_S, key=lambda entry: entry.time_s)
        index, shown_s = None, 0.0
        with closing(self._from(self.entries[at - 1] if at else None, 0)) as frames:
            for frame in frames:
                if index is not None and frame.moment.time_s > time_s + _SAME_TIME_S:
                    return index
                index, shown_s = frame.moment.index, frame.moment.time_s
        if index is None or time_s > max(shown_s, self.record.duration_s):
            raise InputError(f"{self.record.name}: it ends at {shown_s:.2f} s, before {time_s:g} s")
        return index

    def _from(self, entry: Entry | None, first: int) -> Generator[Frame, None, None]:
        if isinstance(self._location, list):
            yield from Stills(self._location, self.record.name, self._settings).frames(first)
            return
        if entry:
            with closing(self._video(entry).frames()) as frames:
                frame = next(frames, None)
                # Not every format seeks exactly, and not every marked key frame is whole.
                if frame and abs(frame.moment.time_s - entry.time_s) < _SAME_TIME_S:
                    yield frame
                    yield from frames
                    return
        yield from self._video(None).frames()

    def _video(self, entry: Entry | None) -> Video:
        assert not isinstance(self._location, list)
        if not isinstance(self._location, Path):
            self._location.seek(0)
        video = _VideoFrom(self._location, self.record.name, self._settings)
        video.entry, video.record = (
            entry,
            self.record.model_copy(update={"frames": entry.index if entry else 0}),
        )
        return video


class _VideoFrom(Video):
    entry: Entry | None

    def _packets(
        self, container: InputContainer, stream: av.VideoStream, decoder: Decoder
    ) -> Iterator["av.Packet[av.VideoStream]"]:
        packets = super()._packets(container, stream, decoder)
        if not (entry := self.entry):
            return packets
        decoder.timeline.resume(self.record.start_time_s, entry.time_s, entry.time_s)
        # A second early, because some formats seek by decoding time and may land late.
        with suppress(av.FFmpegError):
            container.seek(entry.stamp - round(1 / (stream.time_base or 1)), stream=stream)
        return dropwhile(lambda packet: packet.pts != entry.stamp, packets)
