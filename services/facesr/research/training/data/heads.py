"""Packs labelled heads for the embedder's face score: those that show a face, and those turned away."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from facesr.core import boxes
from facesr.core.arrays import Floats
from facesr.core.errors import InputError
from facesr.identity.crops import resized, square
from facesr.research.training.data.labelled import FindFaces, read_pictures, vote
from facesr.research.training.data.reid_packing import packed_crop
from facesr.research.training.data.shards import Record


@dataclass(frozen=True)
class HeadPacking:
    min_px: int = 26
    """The teachers may miss the face of a smaller head, so it cannot be called turned away."""
    per_picture: int = 5
    margin: float = 1.8
    search_px: int = 96
    """A head is shown to the teachers with this margin, at this size."""
    face_score: float = 0.5
    turned_away_score: float = 0.08
    """The teachers' mean score reaches the first on a face, and is under the second on a head turned away."""
    false_alarm_share: float = 0.75
    """A detector's false alarm on the back of a head is about this share of its size."""


HEADS = HeadPacking()


def read_head_boxes(path: Path) -> Floats:
    """Return the boxes in a Pascal VOC file whose class has "head" in its name."""
    try:
        heads = [it for it in ElementTree.parse(path).iter("object") if "head" in it.findtext("name", "")]
        corners = [
            [float(it.findtext(f"bndbox/{key}", "")) for key in ("xmin", "ymin", "xmax", "ymax")]
            for it in heads
        ]
    except (OSError, ElementTree.ParseError, ValueError) as error:
        raise InputError(f"{path}: not a Pascal VOC file ({error})") from error
    return np.array(corners).reshape(-1, 4)


def head_crops(pictures: Iterable[tuple[Path, Path]], teachers: Sequence[FindFaces]) -> Iterator[Record]:
    """Yield crops from each picture and its labels. A head that the teachers are unsure of is left out."""
    rng = np.random.default_rng(0)
    for picture, labels in pictures:
        heads = read_head_boxes(labels)
        heads = rng.permutation(heads[boxes.size(heads) >= HEADS.min_px])[: HEADS.per_picture]
        for rgb in read_pictures([picture] if len(heads) else []):
            for head in heads:
                side_px = HEADS.margin * boxes.extent(head).max()
                shown = resized(square(rgb, head, HEADS.margin), HEADS.search_px)
                found = vote([teacher(shown) for teacher in teachers])
                xyxy = found.xyxy * side_px / HEADS.search_px + np.tile(boxes.centre(head) - side_px / 2, 2)
                scores = found.score * (boxes.iou(head[None], xyxy)[0] > 0.2)
                if scores.max(initial=0) >= HEADS.face_score:
                    yield packed_crop(rgb, xyxy[scores.argmax()])
                elif scores.max(initial=0) < HEADS.turned_away_score:
                    box = boxes.around(boxes.centre(head), HEADS.false_alarm_share * boxes.extent(head))
                    yield packed_crop(rgb, box) | {"is_face": np.array(False), "false_alarm": np.array(True)}
