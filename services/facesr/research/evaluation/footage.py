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

_PEER_SURE, _PEER_FAINT = 0.7, 0.3
_SAME_FACE_IOU = 0.3


def compare_with_peer(video: Path, peer_onnx: Path) -> dict[str, int]:
    """The most faces that YuNet is sure of at once, and how many stills show a face that it sees."""
    with TemporaryDirectory() as out:
        faces = restore(video, out).faces
    peer, most = YuNet(peer_onnx, _PEER_FAINT), 0
    seen: dict[int, Floats] = defaultdict(lambda: np.zeros((0, 4)))
    for frame in Video(video, video.name, Settings()).frames():
        found = peer(frame.picture.whole_rgb())
        seen[frame.time.index] = found.xyxy
        most = max(most, int((found.score >= _PEER_SURE).sum()))
    agreed = sum(
        any(
            (boxes.iou(np.array([frame.box]), seen[frame.index]) >= _SAME_FACE_IOU).any()
            for frame in face.frames
        )
        for face in faces
    )
    return {"YuNet, most at once": most, "stills": len(faces), "that YuNet sees too": agreed}
