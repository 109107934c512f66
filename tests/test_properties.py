"""Properties of the geometry and bookkeeping that must hold for any input."""

from itertools import pairwise

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facesr.core import boxes
from facesr.core.bursts import FaceCrop
from facesr.core.frames import FrameTime, Picture, yuv_to_rgb
from facesr.detection import mosaic
from facesr.detection.nms import nms
from facesr.models import anchors
from facesr.restoration.frame_buffer import FrameBuffer
from facesr.video.timeline import Timeline

seeds = st.integers(0, 2**32)


def random_boxes(rng, count):
    return boxes.around(rng.uniform(0, 100, (count, 2)), rng.uniform(4, 60, (count, 2)))


@given(st.lists(st.tuples(st.integers(1, 700), st.integers(1, 700)), max_size=12))
def test_every_piece_lands_whole_on_one_canvas(shapes):
    pieces = [np.full((*shape, 3), number + 1, np.uint8) for number, shape in enumerate(shapes)]

    placed = []
    for canvas, places in mosaic.pack(pieces):
        assert canvas.shape[0] % 32 == canvas.shape[1] % 32 == 0
        for place in places:
            height, width = shapes[place.piece]
            assert np.array_equal(canvas[place.top :, place.left :][:height, :width], pieces[place.piece])
            placed.append(place.piece)

    assert sorted(placed) == list(range(len(pieces)))


@given(
    seeds,
    st.integers(2, 15),
    st.integers(2, 15),
    st.lists(st.integers(-20, 19), min_size=2, max_size=2),
    st.integers(1, 20),
)
def test_any_rectangle_matches_the_whole_picture_padded(seed, height, width, corner, side):
    rng = np.random.default_rng(seed)
    shapes = [(height, width), *[((height + 1) // 2, (width + 1) // 2)] * 2]
    planes = tuple(rng.integers(0, 256, shape, np.uint8) for shape in shapes)
    picture = Picture(planes, yuv_to_rgb(0.299, 0.114, False))
    left, top = corner

    padded = cv2.copyMakeBorder(picture.whole_rgb(), 40, 40, 40, 40, cv2.BORDER_REPLICATE)

    expected = padded[40 + top :, 40 + left :][:side, :side]
    assert np.array_equal(picture.rgb(left, top, left + side, top + side), expected)


@given(st.lists(st.none() | st.integers(-(10**8), 10**8).map(lambda ms: ms / 1000), min_size=1))
def test_the_clock_rises_whatever_the_timestamps_do(stamps):
    timeline = Timeline(0.04)

    times, clocks = zip(*map(timeline.advance, stamps), strict=True)

    assert all(earlier < later for earlier, later in pairwise(clocks))
    for stamp, time_s in zip(stamps, times, strict=True):
        assert stamp is None or time_s + timeline.start_s == pytest.approx(stamp, abs=1e-6)


@given(seeds)
def test_decoding_undoes_encoding(seed):
    rng = np.random.default_rng(seed)
    grid = anchors.anchor_grid(64, 96)
    rows = np.sort(rng.choice(len(grid), 5, replace=False))
    xyxy, landmarks = random_boxes(rng, 5), rng.uniform(0, 100, (5, 5, 2))
    predictions = np.full((len(grid), anchors.CHANNELS), -9.0)
    predictions[rows] = np.hstack([np.ones((5, 1)), anchors.encode(xyxy, landmarks, grid[rows])])

    found = anchors.decode(predictions, 64, 96, 0.5)

    assert found.xyxy == pytest.approx(xyxy, abs=1e-3)
    assert found.landmarks == pytest.approx(landmarks, abs=1e-3)


@given(seeds, st.integers(1, 40))
def test_merging_keeps_a_box_near_every_candidate_best_first(seed, count):
    rng = np.random.default_rng(seed)
    found = boxes.Detections(random_boxes(rng, count), rng.uniform(0.1, 1, count), np.zeros((count, 5, 2)))

    merged = nms(found)

    assert merged.score[0] == found.score.max()
    assert (np.diff(merged.score) <= 0).all()
    assert (boxes.iou(found.xyxy, merged.xyxy).max(axis=1) > 0.15).all()


@given(st.lists(st.lists(st.floats(0.1, 1), min_size=1, max_size=30), min_size=1, max_size=4))
def test_a_burst_is_good_bounded_and_from_one_run(runs):
    best, rng, run_of = None, np.random.default_rng(0), []
    for number, qualities in enumerate(runs):
        buffer = FrameBuffer()
        buffer.best = best
        for quality in qualities:
            time = FrameTime(len(run_of), len(run_of) / 25, len(run_of) / 25)
            rgb = rng.integers(0, 256, (8, 8, 3), np.uint8)
            buffer.add(FaceCrop(time, np.array([1, 1, 7, 7]), (0, 0, 8, 8), rgb, False, 1, quality))
            run_of.append(number)
        buffer.update_best()
        best = buffer.best

    indices = [crop.time.index for crop in buffer.best.crops]
    assert len({run_of[index] for index in indices}) == 1
    assert len(set(indices)) == len(indices) <= 7
    assert buffer.best.crops[0].quality >= 0.8 * max(map(max, runs)) - 1e-9
