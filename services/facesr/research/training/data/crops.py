"""The detector's training crops: random views of packed pictures, with CCTV damage."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator
from pydantic import BaseModel, ConfigDict, PositiveFloat

from facesr.core import boxes
from facesr.core.arrays import Floats, Pixels
from facesr.research.evaluation import damage
from facesr.research.training.data.shards import Record
from facesr.research.training.shares import Share

CROP_PX = 384
"""A crop is wider than the receptive field. On small crops, the network learns to rely on their edges."""
_MIRRORED_LANDMARKS = [1, 0, 2, 4, 3]


class CropSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    mosaic_shares: tuple[Share, Share] = (0.85, 0.5)
    """How often a crop is a mosaic of four views, and how often each of those is a mosaic too."""
    false_alarm_share: Share = 0
    """How often a view is of a hard negative: a place where the shipped detector wrongly saw a face."""
    face_share: Share = 0.72
    """How often any other view is of a face, and not of a random place."""
    smallest_face_px: PositiveFloat = 9
    large_face_px: PositiveFloat = 70
    large_face_share: Share = 0.35
    """How often a view that has room for it shows its face at `large_face_px` or more."""
    scrambled_share: Share = 0.6
    """How often a view of a random place is rotated at random, and perhaps recoloured."""
    grey_share: Share = 0.12
    covered_share: Share = 0.1
    """How often a face of 24 px or more is partly covered."""
    undamaged_share: Share = 0.55
    """How often a view has no blur, noise or JPEG compression."""
    h264_share: Share = 0.55


@dataclass(frozen=True)
class Crop:
    sharp: Pixels
    damaged: Pixels
    xyxy: Floats
    landmarks: Floats
    """They are NaN where they are not known."""
    ignored: Floats


class PictureSet:
    """One packed data set, decoded, with a pyramid of each picture so that any view is cheap."""

    def __init__(self, records: Iterable[Record], settings: CropSettings) -> None:
        self._records, self._settings = list(records), settings
        with ThreadPoolExecutor() as pool:
            self._pyramids = list(pool.map(_pyramid, [record.pop("jpeg") for record in self._records]))
        # Crowds are drawn more often than portraits, but not in proportion to their faces.
        faces = np.array([np.count_nonzero(~record["ignored"]) for record in self._records])
        weights = np.cumsum(np.clip(faces, 1, 60) ** 0.4)
        self._cumulative = weights / weights[-1]

    def view(self, side_px: int, largest_px: float, rng: Generator) -> Crop:
        """Return a square view of a face at a random size, of a false alarm, or of a random place."""
        settings = self._settings
        index = int(np.searchsorted(self._cumulative, rng.random()))
        record, pyramid = self._records[index], self._pyramids[index]
        faces = record["xyxy"][~record["ignored"]]
        scrambled = False
        false_alarms = record.get("false_alarms", faces[:0])
        if len(false_alarms) and rng.random() < settings.false_alarm_share:
            # It fooled the detector at the picture's own scale, so it is shown at about that scale.
            scale = np.exp(rng.normal(0, 0.25))
            middle = boxes.centre(rng.choice(false_alarms)) + rng.uniform(-0.3, 0.3, 2) * side_px / scale
        elif len(faces) and rng.random() < settings.face_share:
            sizes_px = boxes.size(faces)
            face = faces[rng.choice(len(faces), p=sizes_px / sizes_px.sum())]
            wanted_px = np.exp(
                rng.uniform(np.log(settings.smallest_face_px), np.log(min(side_px * 0.8, largest_px)))
            )
            if side_px > settings.large_face_px * 2 and rng.random() < settings.large_face_share:
                wanted_px = np.exp(
                    rng.uniform(np.log(settings.large_face_px), np.log(min(side_px * 1.2, largest_px)))
                )
            scale = min(float(wanted_px / boxes.size(face)), float(rng.uniform(1, 2.5)))
            slack_px = max(side_px - 0.7 * scale * float(boxes.size(face)), 16) / 2
            middle = boxes.centre(face) + rng.uniform(-slack_px, slack_px, 2) / scale
        else:
            scale = np.exp(rng.uniform(np.log(0.25), np.log(1.8)))
            middle = rng.uniform(0.1, 0.9, 2) * pyramid[0].shape[1::-1]
            # A few thousand photographs hold few kinds of background. Rotating and recolouring them
            # makes more kinds. Their faces are then ignored.
            scrambled = rng.random() < settings.scrambled_share
        linear = _random_linear(scale, rng.uniform(0, 2 * np.pi) if scrambled else 0, rng)
        shift = side_px / 2 - linear @ middle
        sharp = _warp(pyramid, linear, shift, scale, side_px)
        sharp = cv2.LUT(sharp, damage.tone_curve(rng, strength=1.0))
        if scrambled and rng.random() < 0.5:
            sharp = np.ascontiguousarray(sharp[..., rng.permutation(3)])
        if rng.random() < settings.grey_share:
            sharp = (damage.grey if rng.random() < 0.7 else damage.infra_red)(sharp)

        sides = boxes.extent(record["xyxy"]) * np.linalg.norm(linear, axis=1)
        xyxy = boxes.around(boxes.centre(record["xyxy"]) @ linear.T + shift, sides)
        landmarks = record["landmarks"] @ linear.T + shift
        if np.linalg.det(linear) < 0:
            landmarks = landmarks[:, _MIRRORED_LANDMARKS]
        inside = boxes.area(np.clip(xyxy, 0, side_px)) / np.maximum(boxes.area(xyxy), 1e-6)
        ignored = record["ignored"] | (inside < 0.55) | (boxes.area(xyxy) < 5**2) | scrambled
        kept = inside > 0.15
        for face in xyxy[
            ~ignored & (boxes.area(xyxy) > 24**2) & (rng.random(len(xyxy)) < settings.covered_share)
        ]:
            _cover_part(sharp, face, rng)
        smallest_px = boxes.size(xyxy[~ignored]).min(initial=40)
        is_clean = rng.random() < settings.undamaged_share
        damaged = sharp if is_clean else _damaged(sharp, float(smallest_px), rng)
        return Crop(sharp, damaged, xyxy[kept], landmarks[kept], ignored[kept])


def draw_crop(
    sets: list[PictureSet], shares: list[float], largest_px: float, settings: CropSettings, rng: Generator
) -> Crop:
    """Return a mosaic of views, which may be compressed as video. No face is made over `largest_px`."""
    crop = _mosaic(sets, shares, largest_px, CROP_PX, settings.mosaic_shares, rng)
    if rng.random() < settings.h264_share:
        options = {"qp": str(rng.integers(26, 41)), "preset": "veryfast"}
        return replace(crop, damaged=damage.transcode(crop.damaged[None], "h264", options)[0])
    return crop


def _mosaic(
    sets: list[PictureSet],
    shares: list[float],
    largest_px: float,
    side_px: int,
    splits: tuple[float, ...],
    rng: Generator,
) -> Crop:
    """Return one view or a mosaic of four, which shows more small faces for the same computation."""
    if not splits or rng.random() >= splits[0]:
        return sets[rng.choice(len(sets), p=np.divide(shares, sum(shares)))].view(side_px, largest_px, rng)
    half = side_px // 2
    views = [_mosaic(sets, shares, largest_px, half, splits[1:], rng) for _ in range(4)]
    corners = np.array([[0, 0], [half, 0], [0, half], [half, half]])

    def tiled(parts: list[Pixels]) -> Pixels:
        return np.vstack([np.hstack(parts[:2]), np.hstack(parts[2:])])

    return Crop(
        tiled([v.sharp for v in views]),
        tiled([v.damaged for v in views]),
        np.vstack([v.xyxy + np.tile(at, 2) for v, at in zip(views, corners, strict=True)]),
        np.vstack([v.landmarks + at for v, at in zip(views, corners, strict=True)]),
        np.hstack([v.ignored for v in views]),
    )


def _pyramid(jpeg: Pixels) -> list[Pixels]:
    levels = [np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB))]
    while len(levels) < 4 and min(levels[-1].shape[:2]) >= 8:
        levels.append(cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return levels


def _random_linear(scale: float, angle: float, rng: Generator) -> Floats:
    """Return a matrix that scales, and at random mirrors, tilts and squashes as a view from above does."""
    angle += rng.normal(0, rng.choice([0, 0.2, 0.6], p=[0.6, 0.35, 0.05]))
    squash = np.exp(rng.normal(0, 0.08))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    return np.asarray(scale * turn * [rng.choice([-1, 1]) * squash, 1 / squash])


def _warp(pyramid: list[Pixels], linear: Floats, shift: Floats, scale: float, side_px: int) -> Pixels:
    level = int(np.clip(np.floor(0.25 - np.log2(scale)), 0, len(pyramid) - 1))
    linear = linear * 2**level
    # OpenCV counts from pixel centres, boxes from pixel corners.
    matrix = np.column_stack([linear, shift + linear @ [0.5, 0.5] - 0.5])
    return cv2.warpAffine(pyramid[level], matrix, (side_px, side_px), borderValue=(0, 0, 0))


def _cover_part(picture: Pixels, face: Floats, rng: Generator) -> None:
    """Lay another part of the picture over one side of the face, as a hand, a mask or a hat would."""
    middle = boxes.centre(face) + boxes.extent(face) * 0.5 * np.sin(
        rng.uniform(0, 7) + np.array([0, np.pi / 2])
    )
    patch = boxes.around(middle, boxes.extent(face) * rng.uniform(0.5, 1.1, 2))
    left, top, right, bottom = np.clip(patch, 0, len(picture)).astype(int)
    x, y = rng.integers(0, len(picture) + 1 - np.array([right - left, bottom - top]))
    picture[top:bottom, left:right] = picture[y : y + bottom - top, x : x + right - left]


def _damaged(picture: Pixels, smallest_px: float, rng: Generator) -> Pixels:
    """Apply damage in proportion to the smallest face, so that every labelled face can still be seen."""
    if rng.random() < 0.6:
        picture = damage.blur(picture, rng.uniform(0, smallest_px / 26))
    if rng.random() < 0.2:
        picture = damage.smear(picture, rng.uniform(1, 1 + smallest_px / 7), rng.uniform(0, np.pi))
    if rng.random() < 0.25:
        picture = damage.noise(picture, rng.uniform(1, 10), rng)
    if rng.random() < 0.65:
        picture = damage.jpeg(picture, int(rng.integers(15 if smallest_px > 16 else 35, 80)))
    return picture
