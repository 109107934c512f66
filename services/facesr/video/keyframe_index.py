"""The key frames at which a video can be entered, without decoding all that comes before."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import dropwhile

import av
import numpy as np
from av.container import InputContainer

from facesr.video.container import Video, video_stream
from facesr.video.decoder import Decoder

_PACKET = np.dtype([("stamp", np.int64), ("is_key", bool)])
_UNSTAMPED = np.iinfo(np.int64).min


@dataclass(frozen=True)
class Keyframe:
    """A key frame, with the index and time that it has if each packet before it gives one frame."""

    index: int
    time_s: float
    stamp: int


def index_keyframes(video: Video) -> tuple[list[Keyframe], int]:
    """Those after the first, and the number of frames to expect. It reads the file without decoding it."""
    with video.open() as container, suppress(av.FFmpegError):
        stream = video_stream(container, video.record.name)
        if container.format.name == "avi" and stream.cctx.has_b_frames:
            return [], 0
        usable = dropwhile(lambda packet: not packet.is_keyframe, container.demux(stream))
        shown = (packet for packet in usable if packet.size and not packet.is_discard)
        packets = np.fromiter(
            ((_UNSTAMPED if p.pts is None else p.pts, p.is_keyframe) for p in shown), _PACKET
        )
        stamps, tick_s = np.unique(packets["stamp"]), float(stream.time_base or 0)
        if len(stamps) == len(packets) and _UNSTAMPED not in stamps:
            # A key frame that is shown after frames that follow it cannot be started from.
            indices = np.flatnonzero(packets["is_key"] & (packets["stamp"] == stamps)).tolist()
            entries = [Keyframe(i, int(stamps[i] - stamps[0]) * tick_s, int(stamps[i])) for i in indices if i]
            return entries, len(packets)
    return [], 0


class VideoFrom(Video):
    """A video whose start has been read, again from an entry on, with a record of its own."""

    def __init__(self, video: Video, entry: Keyframe) -> None:
        super().__init__(video.location, video.record.name, video.settings)
        self.record, self._entry = video.record.model_copy(update={"frames": entry.index}), entry

    def _packets(
        self, container: InputContainer, stream: av.VideoStream, decoder: Decoder
    ) -> Iterator[av.Packet[av.VideoStream]]:
        entry = self._entry
        decoder.timeline.resume(self.record.start_time_s, entry.time_s, entry.time_s)
        # A second early, because some formats seek by decoding time and may land late.
        with suppress(av.FFmpegError):
            container.seek(entry.stamp - round(1 / (stream.time_base or 1)), stream=stream)
        return dropwhile(lambda packet: packet.pts != entry.stamp, self.packets(container, stream))
