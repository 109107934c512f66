"""Finds the cuts in a source: the places at which one frame says nothing about who is in the next."""

import cv2
import numpy as np

from facesr.core.frames import Frame, Picture
from facesr.pipeline.settings import PIPELINE, PipelineSettings


def is_cut(before: Frame, after: Frame, thresholds: PipelineSettings = PIPELINE) -> bool:
    """Return whether the picture's size changes, the recording has a gap, or two stills are unrelated."""
    if before.picture.brightness.shape != after.picture.brightness.shape:
        return True
    if after.standalone:
        return _correlation(before.picture, after.picture, thresholds) < thresholds.min_still_correlation
    return after.time.time_s - before.time.time_s > thresholds.max_frame_step_s


def _correlation(first: Picture, second: Picture, thresholds: PipelineSettings) -> float:
    sides = (thresholds.still_thumbnail_px,) * 2
    thumbnails = [cv2.resize(it.brightness, sides, interpolation=cv2.INTER_AREA) for it in (first, second)]
    return float(np.squeeze(cv2.matchTemplate(thumbnails[0], thumbnails[1], cv2.TM_CCOEFF_NORMED)))
