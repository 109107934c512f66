"""Packs pictures with face boxes for the detector: people's labels, or those of teacher models."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from facesr.core import boxes
from facesr.core.arrays import Floats, Indices, Pixels
from facesr.core.boxes import Detections
from facesr.core.errors import InputError
from facesr.core.settings import Settings
from facesr.detection.nms import nms
from facesr.research.training.data.shards import Record
from facesr.video.container import Video
from facesr.video.stills import is_still, read_still

FindFaces = Callable[[Pixels], Detections]


@dataclass(frozen=True)
class LabelSettings:
    min_score: float = 0.3
    """Teachers report boxes from this score up."""
    false_alarm_score: float = 0.2
    """From this score up, the student's box on the background is kept as a hard negative."""
    sure_score: float = 0.7
    """From this score up, a lone teacher's box is a face."""
    agreed_score: float = 0.55
    """From this mean score up, a box that several teachers vote on is a face."""
    doubtful_score: float = 0.15
    """From this mean score up, a box that is not a face is not background either."""
    same_face_iou: float = 0.5
    """Two boxes that overlap this much show the same face."""
    landmark_iou: float = 0.6
    """A labelled box takes the landmarks of a teacher's box that overlaps it this much."""
    false_alarm_overlap: float = 0.1
    """A false alarm shares less than this part of the smaller box with any labelled box."""
    largest_needed_px: int = 200
    """A picture is shrunk until its smallest face is this large."""


LABELS = LabelSettings()


def read_wider_boxes(path: Path) -> Iterator[tuple[str, Floats, Floats]]:
    """Yield the name, boxes and "invalid" flags of each picture in a `wider_face_*_bbx_gt.txt`."""
    lines = iter(path.read_text().splitlines())
    for name in lines:
        count = int(next(lines))
        # A picture with no faces still has one row, of zeros.
        rows = np.array([next(lines).split() for _ in range(max(count, 1))], np.float32)[:count]
        yield name, np.hstack([rows[:, :2], rows[:, :2] + rows[:, 2:4]]), rows[:, 7] > 0


def annotated(
    pictures: Iterable[tuple[Path, Floats, Floats]], teacher: FindFaces, student: FindFaces
) -> Iterator[Record]:
    """Yield records with the given boxes. The teacher adds landmarks where it finds the same face."""
    for path, xyxy, invalid in pictures:
        rgb = read_still(path).rgb
        possible = teacher(rgb)
        seen = possible[possible.score >= LABELS.sure_score]
        landmarks = np.full((len(xyxy), 5, 2), np.nan)
        if len(seen) and len(xyxy):
            overlap = boxes.iou(xyxy, seen.xyxy)
            same = overlap.max(axis=1) > LABELS.landmark_iou
            landmarks[same] = seen.landmarks[overlap.argmax(axis=1)[same]]
        ignored = (invalid > 0) | (boxes.extent(xyxy).min(axis=1) < 2)
        # People miss faces too, so what the teacher sees is no false alarm.
        false_alarms = clear_of(student(rgb).xyxy, np.vstack([xyxy, possible.xyxy]))
        yield _record(rgb, xyxy, landmarks, ignored, false_alarms)


def model_labelled(
    pictures: Iterable[Pixels], teachers: Sequence[FindFaces], student: FindFaces
) -> Iterator[Record]:
    """Yield records whose boxes and landmarks are all the teachers'."""
    face_score = LABELS.agreed_score if len(teachers) > 1 else LABELS.sure_score
    for rgb in pictures:
        seen = vote([teacher(rgb) for teacher in teachers])
        seen = seen[seen.score >= LABELS.doubtful_score]
        false_alarms = clear_of(student(rgb).xyxy, seen.xyxy)
        yield _record(rgb, seen.xyxy, seen.landmarks, seen.score < face_score, false_alarms)


def vote(opinions: Sequence[Detections]) -> Detections:
    """Merge several detectors' boxes. A face's score is their mean, with 0 for each that missed it."""
    faces = nms(Detections.join(opinions))
    total, xyxy, landmarks = (np.zeros(it.shape) for it in (faces.score, faces.xyxy, faces.landmarks))
    for opinion in filter(len, opinions):
        overlap = boxes.iou(faces.xyxy, opinion.xyxy)
        nearest = opinion[overlap.argmax(axis=1)]
        weight = nearest.score * (overlap.max(axis=1) > LABELS.same_face_iou)
        total += weight
        xyxy += weight[:, None] * nearest.xyxy
        landmarks += weight[:, None, None] * nearest.landmarks
    return Detections(xyxy / total[:, None], total / len(opinions), landmarks / total[:, None, None])


def clear_of(xyxy: Floats, labelled: Floats) -> Floats:
    """Return the boxes that lie clear of every labelled box."""
    smaller = np.minimum(boxes.area(xyxy)[:, None], boxes.area(labelled))
    touching = boxes.intersection(xyxy, labelled) > LABELS.false_alarm_overlap * smaller
    return xyxy[~touching.any(axis=1)]


def read_pictures(paths: Iterable[Path], frame_step: int = 1) -> Iterator[Pixels]:
    """Yield each still, and one frame in `frame_step` of each video. Damaged files are left out."""
    for path in paths:
        try:
            if is_still(path):
                yield read_still(path).rgb
                continue
            with closing(Video(path, path.name, Settings()).frames()) as frames:
                yield from (frame.picture.whole_rgb() for frame in islice(frames, 0, None, frame_step))
        except InputError as error:
            logging.getLogger(__name__).warning("left out %s", error)


def _record(rgb: Pixels, xyxy: Floats, landmarks: Floats, ignored: Indices, false_alarms: Floats) -> Record:
    sizes_px = boxes.size(xyxy[~ignored])
    scale = min(1.0, LABELS.largest_needed_px / float(sizes_px.min())) if len(sizes_px) else 1.0
    rgb = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    _, jpeg = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 93])
    return {
        "jpeg": jpeg,
        "xyxy": (xyxy * scale).astype(np.float32),
        "landmarks": (landmarks * scale).astype(np.float32),
        "ignored": ignored,
        "false_alarms": (false_alarms * scale).astype(np.float32),
    }
