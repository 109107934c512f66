"""Computes average precision on WIDER FACE val by the official protocol (Yang et al., 2016)."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.io import loadmat

from facesr.core import boxes
from facesr.core.arrays import Floats, Indices, Pixels
from facesr.core.boxes import Detections
from facesr.core.errors import InputError
from facesr.research.evaluation import damage
from facesr.research.evaluation.splits import Split, wider_split
from facesr.video.stills import read_still

LEVELS = ("easy", "medium", "hard")


@dataclass(frozen=True)
class Truth:
    image: Path
    xyxy: Floats
    counted: dict[str, Indices]
    """For each level, a mask of the faces that count. A detection of any other face is ignored."""


def read_truth(images: Path, lists: Path, split: Split) -> list[Truth]:
    """Read a split's ground truth. `lists` holds the official `wider_{easy,medium,hard}_val.mat`."""
    try:
        tables = {level: loadmat(str(lists / f"wider_{level}_val.mat")) for level in LEVELS}
    except OSError as error:
        raise InputError(f"{lists} does not hold WIDER's wider_easy, medium and hard_val.mat") from error
    hard, truths = tables["hard"], []
    for event, (folder,) in enumerate(hard["event_list"][:, 0]):
        for number, (name,) in enumerate(hard["file_list"][event, 0][:, 0]):
            image = images / folder / f"{name}.jpg"
            if wider_split(image) == split:
                xywh = hard["face_bbx_list"][event, 0][number, 0].astype(float)
                rows = np.arange(1, len(xywh) + 1)
                counted = {
                    level: np.isin(rows, table["gt_list"][event, 0][number, 0])
                    for level, table in tables.items()
                }
                truths.append(Truth(image, np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]]), counted))
    return truths


def average_precision(results: list[tuple[Truth, Detections]], level: str) -> float:
    scores, hits = [], []
    for truth, found in results:
        found = found[np.argsort(-found.score, kind="stable")]
        # The protocol counts a box's last pixel as inside it.
        overlap = boxes.iou(found.xyxy + (0, 0, 1, 1), truth.xyxy + (0, 0, 1, 1))
        nearest, matched = overlap.argmax(axis=1), overlap.max(axis=1) >= 0.5
        is_first_match = np.zeros(len(found), bool)
        is_first_match[np.flatnonzero(matched)[np.unique(nearest[matched], return_index=True)[1]]] = True
        scored = ~matched | truth.counted[level][nearest]
        scores.append(found.score[scored])
        hits.append(is_first_match[scored])
    ranked = np.concatenate(hits)[np.argsort(-np.concatenate(scores), kind="stable")]
    precision = np.cumsum(ranked) / np.arange(1, len(ranked) + 1)
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    return float(envelope[ranked].sum() / sum(truth.counted[level].sum() for truth, _ in results))


def score_detector(
    truths: Iterable[Truth], find_faces: Callable[[Pixels], Detections], degraded: bool = False
) -> dict[str, float]:
    def detect(rgb: Pixels) -> Detections:
        return find_faces(_halve_and_compress(rgb)).moved(2.0) if degraded else find_faces(rgb)

    results = [(truth, detect(read_still(truth.image).rgb)) for truth in truths]
    return {level: round(average_precision(results, level), 3) for level in LEVELS}


def _halve_and_compress(rgb: Pixels) -> Pixels:
    even_when_halved = rgb[: rgb.shape[0] // 4 * 4, : rgb.shape[1] // 4 * 4]
    half = cv2.resize(even_when_halved, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return damage.transcode(half[None], "h264", {"crf": "32"})[0]
