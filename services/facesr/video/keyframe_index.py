"""Indexes the keyframes at which a video can be entered, without decoding all that comes before."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import dropwhile

import av
import numpy as np
from av.container import InputContainer

from facesr.video.container import Video, video_stream
from facesr.video.decoder import Decoder

_PACKET = np.dtype([("pts", np.int64), ("is_key", bool), ("is_hidden", bool)])
_NO_PTS = np.iinfo(np.int64).min


@dataclass(frozen=True)
class Keyframe:
    """A keyframe, with the index and time that it has if each packet before it gives one frame."""

    index: int
    time_s: float
    pts: int
    leading_packets: int
    """The packets before the file's first keyframe, which give no frame."""


def index_keyframes(video: Video) -> tuple[list[Keyframe], int]:
    """Return the keyframes after the first, and the number of frames to expect. This decodes nothing."""
    with video.open() as container, suppress(av.FFmpegError):
        stream = video_stream(container, video.record.name)
        if container.format.name == "avi" and stream.cctx.has_b_frames:
            return [], 0
        rows = (
            (_NO_PTS if p.pts is None else p.pts, p.is_keyframe, p.is_discard)
            for p in container.demux(stream)
            if p.size
        )
        packets = np.fromiter(rows, _PACKET)
        leading, packets = np.split(packets, np.flatnonzero(packets["is_key"])[:1].tolist() or [len(packets)])
        packets, skipped = packets[~packets["is_hidden"]], int(np.count_nonzero(~leading["is_hidden"]))
        pts, tick_s = np.unique(packets["pts"]), float(stream.time_base or 0)
        if len(pts) == len(packets) and _NO_PTS not in pts:
            # A keyframe that is shown after frames that follow it cannot be started from.
            indices = np.flatnonzero(packets["is_key"] & (packets["pts"] == pts)).tolist()
            keyframes = [
                Keyframe(i, int(pts[i] - pts[0]) * tick_s, int(pts[i]), skipped) for i in indices if i
            ]
            return keyframes, len(packets)
    return [], 0


class VideoFrom(Video):
    """Reads a video whose start has been read already, from a keyframe on, with a record of its own."""

    def __init__(self, video: Video, keyframe: Keyframe) -> None:
        super().__init__(video.location, video.record.name, video.settings)
        self.record, self._keyframe = video.record.model_copy(update={"frames": keyframe.index}), keyframe

    def _packets(
        self, container: InputContainer, stream: av.VideoStream, decoder: Decoder
    ) -> Iterator[av.Packet[av.VideoStream]]:
        keyframe = self._keyframe
        decoder.timeline.resume(self.record.start_time_s, keyframe.time_s, keyframe.time_s)
        decoder.packet_count = keyframe.leading_packets
        # The seek aims a second early, because some formats seek by decoding time and may land late.
        with suppress(av.FFmpegError):
            container.seek(keyframe.pts - round(1 / (stream.time_base or 1)), stream=stream)
        return dropwhile(lambda packet: packet.pts != keyframe.pts, self.packets(container, stream))
