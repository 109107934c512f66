"""A face's appearance: the template that follows it, and the patch that re-identifies it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from facesr.core import boxes
from facesr.core.arrays import Floats, Pixels
from facesr.core.frames import Picture
from facesr.restoration.quality import is_grey
from facesr.tracking.settings import APPEARANCE, AppearanceSettings


def _best_match(area: Pixels, patch: Pixels, variance: float) -> tuple[Floats, float]:
    """Return where the patch fits the area best, to a fraction of a pixel, and its similarity there.

    `variance` is that of the patch and the noise. Similarity is 1 less the squared difference over both
    sides' variance (Lin's concordance). Unlike correlation, it falls when brightness or colour differ,
    which tells people apart.
    """
    misfit = cv2.matchTemplate(area, patch, cv2.TM_SQDIFF)
    least, _, (x, y), _ = cv2.minMaxLoc(misfit)
    height, width = patch.shape[:2]
    variance += _variance(area[y : y + height, x : x + width])
    place = np.array([x + _parabola_vertex(misfit[y], x), y + _parabola_vertex(misfit[:, x], y)])
    return place, 1 - least / (height * width * variance)


def _variance(patch: Pixels) -> float:
    deviation = cv2.meanStdDev(patch)[1].ravel()
    return float(deviation @ deviation)


def _parabola_vertex(values: Floats, at: int) -> float:
    if not 0 < at < len(values) - 1:
        return 0.0
    before, here, after = values[at - 1 : at + 2].tolist()
    return float((before - after) / (2 * (before + after - 2 * here) + 1e-6))


def _shrunk(picture: Picture, left: int, top: int, columns: int, rows: int, step: int) -> Pixels:
    rgb = picture.rgb(left, top, left + columns * step, top + rows * step)
    return cv2.resize(rgb, (columns, rows), interpolation=cv2.INTER_AREA) if step > 1 else rgb


class Template:
    """A detected face's own pixels, for following it until the next detection."""

    def __init__(self, picture: Picture, box: Floats, settings: AppearanceSettings = APPEARANCE) -> None:
        self._step = max(1, round(float(boxes.size(box)) / settings.template_px))
        left, top = np.rint(box[:2]).astype(int).tolist()
        columns, rows = np.maximum(np.rint(boxes.extent(box) / self._step), 2).astype(int).tolist()
        self._patch = _shrunk(picture, left, top, columns, rows, self._step)
        self._variance = _variance(self._patch) + settings.noise_variance
        self._box_in_patch = box - [left, top, left, top]

    def find(self, picture: Picture, expected: Floats, radius_px: float) -> tuple[Floats, float]:
        """Return the face's box within `radius_px` of the expected one, and its similarity."""
        step, radius = self._step, int(radius_px / self._step) + 1
        rows, columns = self._patch.shape[:2]
        left, top = (round(value) - radius * step for value in (expected - self._box_in_patch)[:2].tolist())
        area = _shrunk(picture, left, top, columns + 2 * radius, rows + 2 * radius, step)
        place, similarity = _best_match(area, self._patch, self._variance)
        x, y = (place * step).tolist()
        return self._box_in_patch + (left + x, top + y, left + x, top + y), similarity


@dataclass(frozen=True)
class AppearancePatch:
    """A face at a fixed size, for telling whether someone has come back into view."""

    rgb: Pixels
    scene_light: float
    """The mean brightness of the whole picture, plus 1 so that it can be divided by."""
    settings: AppearanceSettings = APPEARANCE

    @classmethod
    def cut(cls, picture: Picture, box: Floats, settings: AppearanceSettings = APPEARANCE) -> Self:
        size_px, side = boxes.size(box), settings.patch_px + 2 * settings.patch_shift_px
        sides = np.array(settings.patch_sides) * size_px * side / settings.patch_px * settings.patch_zooms[-1]
        region = boxes.around(boxes.centre(box) - [0, settings.patch_raise * size_px], sides)
        rgb = picture.rgb(*np.rint(region).astype(int).tolist())
        scene_light = (
            float(picture.brightness[:: settings.light_step_px, :: settings.light_step_px].mean()) + 1
        )
        return cls(cv2.resize(rgb, (2 * side, 2 * side), interpolation=cv2.INTER_AREA), scene_light, settings)

    def similarity(self, other: AppearancePatch, allow_for_light: bool = False) -> float:
        """`allow_for_light` discounts a change in the whole picture's light, or a switch to night."""
        shift_px = self.settings.patch_shift_px
        ours, theirs = self._zoomed[1][shift_px:-shift_px, shift_px:-shift_px], other._zoomed
        if allow_for_light and is_grey(self.rgb) != is_grey(other.rgb):
            ours = ours[..., 0] * (other._brightness / self._brightness)
            theirs = [zoomed[..., 0] for zoomed in theirs]
        elif allow_for_light:
            # The face's own brightness is not discounted, because it tells people apart.
            black = np.array([0, 128, 128], np.float32) * self._channel_weights
            ours = (ours - black) * (other.scene_light / self.scene_light) + black
        variance = _variance(ours) + self.settings.noise_variance
        return max(_best_match(zoomed, ours, variance)[1] for zoomed in theirs)

    @property
    def _channel_weights(self) -> Floats:
        return np.array([1, self.settings.chroma_weight, self.settings.chroma_weight], np.float32)

    @cached_property
    def _zoomed(self) -> list[Floats]:
        """The patch in weighted YCrCb, at each zoom."""
        whole, zooms = (
            cv2.cvtColor(self.rgb, cv2.COLOR_RGB2YCrCb) * self._channel_weights,
            self.settings.patch_zooms,
        )
        side = len(whole) // 2
        trims = (round(side * (1 - zoom / zooms[-1])) for zoom in zooms)
        parts = (whole[trim : 2 * side - trim, trim : 2 * side - trim] for trim in trims)
        return [cv2.resize(part, (side, side), interpolation=cv2.INTER_AREA) for part in parts]

    @property
    def _brightness(self) -> float:
        """The mean of the middle, which is all face."""
        quarter = len(self.rgb) // 4
        return float(self.rgb[quarter:-quarter, quarter:-quarter].mean()) + 1
