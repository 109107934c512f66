"""Runs the driver on frames in memory, and keeps what its sink is given."""

from dataclasses import dataclass, field
from functools import cache

import facesr
from facesr.core.frames import Frame, FrameTime, Picture
from facesr.core.records import Face, SourceRecord
from facesr.pipeline.driver import drive
from facesr.pipeline.engine import LocalEngine


@dataclass
class FrameSource:
    pictures: list
    record: SourceRecord
    expected_frames = None

    def frames(self):
        yield from self.pictures


@dataclass
class ListSink:
    events: list = field(default_factory=list)

    def take(self, event):
        self.events.append(event)


@cache
def engine():
    return LocalEngine(facesr.Settings())


def as_frames(pictures, fps=25, start_s=0):
    first = round(start_s * fps)
    times = (FrameTime(index, index / fps, index / fps) for index in range(first, first + len(pictures)))
    return [Frame(Picture.from_rgb(rgb), time) for rgb, time in zip(pictures, times, strict=True)]


def events_of(frames, settings=None, kind="video", **options):
    source, sink = FrameSource(frames, SourceRecord(name="frames", kind=kind)), ListSink()
    drive(source, sink, engine(), settings or facesr.Settings(), **options)
    return sink.events


def faces_in(events):
    return [event for event in events if isinstance(event, Face)]
