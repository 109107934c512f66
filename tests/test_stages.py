"""Alignment, fusion, the restorer and the detector, each alone."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import facesr
from facesr.core import boxes
from facesr.demo.scene import Walker, draw, room
from facesr.detection.nms import nms
from facesr.models import anchors
from facesr.models.catalogue import find_model
from facesr.models.local import LocalRuntime, compile_for_cpu
from facesr.restoration.align import align
from facesr.restoration.fuse import fuse
from facesr.restoration.restorer import Restorer
from facesr.restoration.settings import RestorerSettings
from facesr.restoration.still import aligned
from footage import EILEEN, GRACE


def head(person=EILEEN, x=0.0, y=0.0, size_px=28):
    side = round(size_px * 1.7)
    place = (side / 2 + x, side / 2 + y, size_px)
    return draw(np.full((side, side, 3), 150, np.uint8), [Walker(person, (0, *place), (1, *place))], 0)


@pytest.fixture(scope="module")
def restorer():
    return Restorer(LocalRuntime(find_model("restorer", "unet-geu2")))


@given(st.floats(-3, 3), st.floats(-3, 3), st.sampled_from([20, 30, 110]))
def test_a_shift_is_recovered_to_a_fraction_of_a_pixel(x, y, size_px):
    frames = [head(size_px=size_px), head(x=x, y=y, size_px=size_px)]

    alignment = align(frames, 0)

    middle = np.full(2, len(frames[0]) / 2)
    assert alignment.warps[1] @ [*middle, 1] - middle == pytest.approx([x, y], abs=0.15)


def test_frames_that_do_not_fit_are_rejected():
    frames = [head(GRACE), head(x=0.5), head(), np.zeros_like(head()), head()[:5, :5]]

    assert align(frames, 2).positions == [2, 1]


def test_fusion_averages_noise_away_but_not_a_passing_object():
    rng, clean = np.random.default_rng(0), aligned([head()], 0)[1][0]
    stack = np.clip(clean + rng.normal(0, 8, (7, *clean.shape)), 0, 255).astype(np.uint8)
    stack[3, 30:60, 30:60] = (0, 255, 0)

    assert cv2.PSNR(fuse(stack), clean) > cv2.PSNR(stack[0], clean) + 4


@pytest.mark.parametrize("count", [1, 2, 7])
@pytest.mark.parametrize("shape", [(2, 2), (37, 21)])
def test_the_restorer_takes_any_size_and_number_of_frames(restorer, count, shape):
    _, stack = aligned([head()[10:, 14:][: shape[0], : shape[1]]], 0)

    restored = restorer(np.repeat(stack, count, axis=0))

    assert restored.shape == stack.shape[1:]
    assert cv2.PSNR(restored, stack[0]) > 20


def test_tiles_leave_no_seam(restorer):
    _, stack = aligned([head(size_px=130), head(x=0.5, size_px=130)], 0)

    tiled = restorer(stack)

    whole = Restorer(restorer.runtime, RestorerSettings(tile_px=1024))(stack)
    assert np.abs(tiled.astype(int) - whole).max() <= 3


def test_the_restorer_does_not_shift_skin_tone(restorer):
    for gain in (0.35, 1.0):
        _, stack = aligned([(head(x=x) * gain).astype(np.uint8) for x in (0, 0.4, -0.7)], 0)
        cheeks = np.s_[36:64, 34:62]

        shift = restorer(stack)[cheeks].mean(axis=(0, 1)) - stack[0][cheeks].mean(axis=(0, 1))

        assert np.abs(shift).max() < 2.5


def test_faces_of_every_size_are_found_once_even_across_tiles():
    places = [(100, 100, 16), (1200, 120, 60), (1120, 420, 140), (500, 300, 170), (1900, 300, 380)]
    walkers = [Walker(EILEEN, (0, *place), (1, *place)) for place in places]

    found = facesr.detect(draw(room(2400, 640), walkers[::-1], 0))

    overlap = boxes.iou(np.array([walker.box(0) for walker in walkers]), found.xyxy)
    assert len(found) == len(places)
    assert (overlap.max(axis=1) > 0.6).all()


def test_eight_bits_find_the_same_face_as_full_precision(walk):
    path = find_model("detector", "small").path

    exact, rounded = (
        nms(anchors.decode(compile_for_cpu(path, full)[0](walk[0][None])[0][0], *walk[0].shape[:2], 0.5))
        for full in (True, False)
    )

    assert len(exact) == len(rounded) == 1
    np.testing.assert_allclose(rounded.xyxy, exact.xyxy, atol=0.5)
    np.testing.assert_allclose(rounded.score, exact.score, atol=0.03)
