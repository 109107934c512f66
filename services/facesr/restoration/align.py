"""Aligns a burst's frames to its anchor, to a fraction of a pixel. Training uses this code too.

Each frame gets an affine fit of the face, then a smooth local flow for what a head does that a
plane cannot: turning, talking, and moving against its background.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from facesr.core import boxes
from facesr.core.arrays import Floats, Pixels
from facesr.restoration.settings import ALIGNMENT, AlignmentSettings

SCALE = 2
"""Frames are aligned on a grid this many times as fine as the camera's. The restorer keeps that grid."""


@dataclass(frozen=True)
class Alignment:
    """The frames that fit, anchor first. Anchor pixel p lies at warp(p + flow(p)) in each."""

    positions: list[int]
    """Each frame's position in the burst."""
    warps: Floats
    """(n, 2, 3) affine maps between pixel centres."""
    flows: Floats
    """(n, rows, columns, 2) offsets in pixels, on a coarse grid over the anchor."""
    fits: list[float]


def align(
    frames: Sequence[Pixels], anchor: int, face: Floats | None = None, settings: AlignmentSettings = ALIGNMENT
) -> Alignment:
    """Fit each frame to the anchor's `face` box, which defaults to most of the picture."""
    sides = np.array(frames[anchor].shape[1::-1])
    if face is None:
        face = boxes.around(sides / 2, sides * 0.8)
    shrink = max(1, int(boxes.size(face) / settings.working_px + 0.5))
    greys = [_grey(frame, shrink) for frame in frames]
    limit = np.tile(greys[anchor].shape[::-1], 2)
    left, top, right, bottom = np.clip(np.rint(face / shrink), 0, limit).astype(int)
    template = greys[anchor][top:bottom, left:right]
    flow_to_anchor = _LocalFlow(greys[anchor], settings)

    positions, warps, flows, fits = [anchor], [np.eye(2, 3)], [flow_to_anchor.zero()], [1.0]
    for position, grey in enumerate(greys):
        if position == anchor:
            continue
        fit, warp = _register(template, grey, settings)
        if fit >= settings.min_fit and np.abs(warp[:, :2] - np.eye(2)).max() <= settings.max_distortion:
            warp = warp @ [[1, 0, -left], [0, 1, -top], [0, 0, 1]]
            positions.append(position)
            flows.append(flow_to_anchor(grey, warp) * shrink)
            warps.append((_magnify(shrink) @ np.vstack([warp, [0, 0, 1]]) @ _magnify(1 / shrink))[:2])
            fits.append(fit)
    return Alignment(positions, np.stack(warps), np.stack(flows).astype(np.float16), fits)


def enlarge(frames: Sequence[Pixels] | Pixels, warps: Floats, flows: Floats) -> Pixels:
    """Resample frames, anchor first, onto the anchor's grid at twice the size: (n, 2h, 2w, 3).

    Going straight to the finer grid keeps each frame's sub-pixel offset, which is what it has to
    add. Where a frame does not reach, the anchor stands in.
    """
    anchor = cv2.resize(frames[0], None, fx=SCALE, fy=SCALE, interpolation=cv2.INTER_CUBIC)
    if len(frames) == 1:
        return anchor[None]
    grid = (_grid(anchor) + 0.5) / SCALE - 0.5
    stack = [anchor]
    for frame, warp, flow in zip(frames[1:], warps[1:], flows[1:], strict=True):
        where = cv2.transform(grid + cv2.resize(flow.astype(np.float32), anchor.shape[1::-1]), warp)
        reach = cv2.inRange(where, np.full(2, -0.5), np.array(frame.shape[1::-1]) - 0.5)
        stack.append(cv2.copyTo(_sample(frame, where), reach, anchor.copy()))
    return np.stack(stack)


def _magnify(factor: float) -> Floats:
    """Return the map between the pixel centres of a picture and of the same one `factor` times larger."""
    offset = (factor - 1) / 2
    return np.array([[factor, 0, offset], [0, factor, offset], [0, 0, 1]])


def _grid(picture: Pixels) -> Floats:
    return np.dstack(list(np.indices(picture.shape[:2], np.float32))[::-1])


def _sample(picture: Pixels, where: Floats) -> Pixels:
    return cv2.remap(picture, where, np.empty(0), cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE)


def _grey(frame: Pixels, shrink: int) -> Floats:
    grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY).astype(np.float32)
    if shrink > 1:
        return cv2.resize(grey, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
    return grey


def _register(template: Floats, grey: Floats, settings: AlignmentSettings) -> tuple[float, Floats]:
    """Return the correlation and the warp, by a coarse search and ECC (Evangelidis and Psarakis, 2008)."""
    until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, settings.ecc_iterations, settings.ecc_epsilon)
    try:
        x, y = cv2.minMaxLoc(cv2.matchTemplate(grey, template, cv2.TM_CCOEFF_NORMED))[3]
        start = np.array([[1, 0, x], [0, 1, y]], np.float32)
        everywhere = np.ones(grey.shape, np.uint8)
        return cv2.findTransformECC(template, grey, start, cv2.MOTION_AFFINE, until, everywhere, 1)
    except cv2.error:
        # OpenCV raises where the pictures are flat or unrelated.
        return 0.0, np.eye(2, 3)


class _LocalFlow:
    """Damped Lucas-Kanade flow in a Gaussian window, from one anchor to any number of frames."""

    def __init__(self, anchor: Floats, settings: AlignmentSettings) -> None:
        self._anchor, self._grid, self._settings = anchor, _grid(anchor), settings
        self._coarse = (max(anchor.shape[1] // 2, 1), max(anchor.shape[0] // 2, 1))
        across, down = (cv2.Sobel(anchor, -1, x, 1 - x, ksize=1, scale=0.5) for x in (1, 0))
        self._slope = np.dstack([across, down])
        xx, yy = (self._window(s * s) + settings.flow_damping for s in (across, down))
        xy = self._window(across * down)
        determinant = (xx * yy - xy * xy)[..., None]
        self._diagonal, self._cross = np.dstack([yy, xx]) / determinant, -xy[..., None] / determinant

    def zero(self) -> Floats:
        return np.zeros((*self._coarse[::-1], 2), np.float32)

    def __call__(self, grey: Floats, warp: Floats) -> Floats:
        flow = np.zeros_like(self._grid)
        for _ in range(self._settings.flow_iterations):
            misfit = self._anchor - _sample(grey, cv2.transform(self._grid + flow, warp))
            pull = self._window(self._slope * misfit[..., None])
            flow += self._diagonal * pull + self._cross * pull[..., ::-1]
        return cv2.resize(flow, self._coarse, interpolation=cv2.INTER_AREA)

    def _window(self, values: Floats) -> Floats:
        return cv2.GaussianBlur(values, (0, 0), self._settings.flow_window_px)
