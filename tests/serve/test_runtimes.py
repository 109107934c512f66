"""One contract for every runtime: in this process, and on a real Triton."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from facesr.core import boxes
from facesr.core.errors import UnavailableError
from facesr.core.settings import Settings
from facesr.demo.scene import Walker, draw, room
from facesr.detection.detector import Detector
from facesr.identity.embedder import Embedder
from facesr.models.catalogue import SHIPPED, Model, find_model
from facesr.models.local import LocalRuntime
from facesr.models.triton import TritonRuntime
from facesr.restoration.restorer import Restorer
from facesr.restoration.still import aligned
from footage import EILEEN


def shipped(role, name=None):
    return find_model(role, name or next(iter(SHIPPED[role])))


@pytest.fixture(params=["local", "triton"])
def runtime(request):
    if request.param == "local":
        return lambda *choice: LocalRuntime(shipped(*choice))
    address = request.getfixturevalue("triton").address
    return lambda *choice: TritonRuntime(shipped(*choice), address)


def burst(side_px, count):
    """A portrait at twice the size, and a stack from noisy, shrunken views of it."""
    rng = np.random.default_rng(0)
    middle = side_px * 1.0
    sharp = draw(
        room(2 * side_px, 2 * side_px),
        [Walker(EILEEN, (0, middle, middle, middle), (1, middle, middle, middle))],
        0,
    )
    small = cv2.GaussianBlur(
        cv2.resize(sharp, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), (0, 0), 0.6
    )
    frames = [np.clip(small + rng.normal(0, 5, small.shape), 0, 255).astype(np.uint8) for _ in range(count)]
    return sharp, aligned(frames, 0)[1]


@pytest.mark.parametrize(
    ("name", "size", "face_px"),
    [
        ("small", (90, 70), 24),
        ("small", (640, 360), 16),
        ("small", (1280, 720), 300),
        ("small", (2300, 700), 40),
        ("b4", (90, 70), 12),
        ("b4", (480, 480), 340),
    ],
)
def test_a_face_of_any_size_is_found(runtime, name, size, face_px):
    place = (size[0] * 0.6, size[1] / 2, face_px)
    walker = Walker(EILEEN, (0, *place), (1, *place))

    found = Detector(runtime("detector", name)).in_picture(
        draw(room(*size), [walker], 0), Settings().min_score
    )

    assert len(found) == 1
    assert boxes.iou(found.xyxy, walker.box(0)[None])[0, 0] > 0.6


@pytest.mark.parametrize(("side_px", "count"), [(18, 7), (34, 1), (50, 3), (126, 2)])
def test_a_burst_of_any_size_is_restored_alike(runtime, side_px, count):
    sharp, stack = burst(side_px, count)

    restored = Restorer(runtime("restorer"))(stack)

    assert cv2.PSNR(restored, sharp) > cv2.PSNR(stack[0], sharp) + 1
    assert cv2.PSNR(restored, Restorer(LocalRuntime(shipped("restorer")))(stack)) > 48


def test_more_crops_than_a_batch_are_described_alike(runtime):
    crops = [cv2.resize(burst(side_px, 1)[0], (64, 64)) for side_px in range(20, 40, 2)]

    described = Embedder(runtime("embedder"))(crops)

    for theirs, ours in zip(described, Embedder.local()(crops), strict=True):
        assert theirs.embedding @ ours.embedding > 0.98
        assert theirs.quality == pytest.approx(ours.quality, abs=0.03)


def test_a_runtime_names_itself_and_its_precision(runtime):
    description = runtime("restorer").description

    assert description.startswith(("OpenVINO 2", "Triton 2"))
    assert description.endswith(("f32", "bf16"))


def test_triton_batches_calls_and_gives_each_its_own_answer(triton):
    runtime = TritonRuntime(shipped("detector"), triton.address)
    images = np.random.default_rng(0).integers(0, 255, (24, 1, 288, 288, 3), np.uint8)

    with ThreadPoolExecutor(12) as threads:
        together = list(threads.map(lambda image: runtime({"images": image}), images))

    for image, answer in zip(images[:4], together, strict=False):
        assert np.allclose(answer, runtime({"images": image}), atol=1e-3)
    (statistics,) = triton.get(f"/v2/models/{runtime.model.name}/stats").json()["model_stats"]
    assert max(batch["batch_size"] for batch in statistics["batch_stats"]) > 1


@pytest.mark.parametrize(("name", "words"), [("unet-geu2", "other weights"), ("mine.onnx", "mine.onnx")])
def test_a_triton_without_our_weights_is_not_ready(triton, name, words):
    other = Model(name, "restorer", shipped("detector").path)

    with pytest.raises(UnavailableError, match=words):
        _ = TritonRuntime(other, triton.address).description
