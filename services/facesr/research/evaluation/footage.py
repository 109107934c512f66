"""On unlabelled footage, compares facesr's stills with what YuNet sees in every frame."""

from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from facesr.cases.restoring import restore
from facesr.core import boxes
from facesr.core.arrays import Floats
from facesr.core.settings import Settings
from facesr.research.evaluation.yunet import YuNet
from facesr.video.container import Video


def compare_with_peer(
    video: Path, peer_onnx: Path, high_score: float = 0.7, low_score: float = 0.3, min_iou: float = 0.3
) -> dict[str, int]:
    """Count the most faces that YuNet gives `high_score` in one frame, and the stills that it confirms.

    A still is confirmed if, in any of its frames, its box has `min_iou` with a detection of `low_score`.
    """
    with TemporaryDirectory() as out:
        faces = restore(video, out).faces
    peer, most_at_once = YuNet(peer_onnx, low_score), 0
    peer_boxes: dict[int, Floats] = defaultdict(lambda: np.zeros((0, 4)))
    for frame in Video(video, video.name, Settings()).frames():
        found = peer(frame.picture.whole_rgb())
        peer_boxes[frame.time.index] = found.xyxy
        most_at_once = max(most_at_once, int((found.score >= high_score).sum()))
    confirmed = sum(
        any(
            (boxes.iou(np.array([frame.box]), peer_boxes[frame.index]) >= min_iou).any()
            for frame in face.frames
        )
        for face in faces
    )
    return {"YuNet, most at once": most_at_once, "stills": len(faces), "that YuNet sees too": confirmed}
