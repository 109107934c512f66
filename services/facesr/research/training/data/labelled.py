"""Packs pictures with face boxes for the detector."""

import logging
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from facesr.core import boxes
from facesr.core.arrays import Floats, Pixels
from facesr.core.boxes import Detections
from facesr.core.errors import InputError
from facesr.research.training.data.shards import Record
from facesr.video.stills import read_still

FindFaces = Callable[[Pixels], Detections]

TEACHER_DOUBT = 0.3
"""A teacher's box between this score and `TEACHER_SURE` is neither a face nor background."""
TEACHER_SURE = 0.7
_LARGEST_NEEDED_PX = 200


def read_wider_boxes(path: Path) -> Iterator[tuple[str, Floats, Floats]]:
    """Name, boxes and "invalid" flags of each picture in a `wider_face_*_bbx_gt.txt`."""
    lines = iter(path.read_text().splitlines())
    for name in lines:
        count = int(next(lines))
        # A picture with no faces still has one row, of zeros.
        rows = np.array([next(lines).split() for _ in range(max(count, 1))], np.float32)[:count]
        yield name, np.hstack([rows[:, :2], rows[:, :2] + rows[:, 2:4]]), rows[:, 7] > 0


def annotated(pictures: Iterable[tuple[Path, Floats, Floats]], teacher: FindFaces) -> Iterator[Record]:
    """Records with the given boxes. The teacher adds landmarks where it finds the same face."""
    for path, xyxy, invalid in pictures:
        rgb = read_still(path).rgb
        seen = teacher(rgb)
        seen = seen[seen.score >= TEACHER_SURE]
        landmarks = np.full((len(xyxy), 5, 2), np.nan)
        if len(seen) and len(xyxy):
            overlap = boxes.iou(xyxy, seen.xyxy)
            same = overlap.max(axis=1) > 0.6
            landmarks[same] = seen.landmarks[overlap.argmax(axis=1)[same]]
        yield _record(rgb, xyxy, landmarks, (invalid > 0) | (boxes.extent(xyxy).min(axis=1) < 2))


def model_labelled(paths: Iterable[Path], teacher: FindFaces) -> Iterator[Record]:
    """Records whose boxes and landmarks are all the teacher's. Damaged pictures are left out."""
    for path in paths:
        try:
            rgb = read_still(path).rgb
        except InputError as error:
            logging.getLogger(__name__).warning("left out %s", error)
            continue
        seen = teacher(rgb)
        yield _record(rgb, seen.xyxy, seen.landmarks, seen.score < TEACHER_SURE)


def _record(rgb: Pixels, xyxy: Floats, landmarks: Floats, ignored: Floats) -> Record:
    smallest_px = boxes.size(xyxy[~ignored]).min() if (~ignored).any() else _LARGEST_NEEDED_PX
    scale = min(1.0, _LARGEST_NEEDED_PX / float(smallest_px))
    rgb = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    _, jpeg = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 93])
    return {
        "jpeg": jpeg,
        "xyxy": (xyxy * scale).astype(np.float32),
        "landmarks": (landmarks * scale).astype(np.float32),
        "ignored": ignored,
    }
