"""Triton configs and TensorRT engines, as far as they can be checked without a GPU."""

import ctypes.util
import tarfile

import cv2
import numpy as np
import pytest
import torch
from google.protobuf import text_format
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun
from tritonclient.grpc.model_config_pb2 import ModelConfig

from facesr.core import boxes
from facesr.detection.detector import Detector
from facesr.models.catalogue import SHIPPED, Model, find_model
from facesr.models.engines.build import Toolchain, install_engine
from facesr.models.engines.config import input_shapes, triton_config
from facesr.models.engines.half import half_precision
from facesr.models.facts import facts_of
from facesr.models.local import LocalRuntime
from facesr.restoration.restorer import Restorer
from facesr.restoration.still import aligned
from facesr.upscaling.mlfdb import burst_folders, read_burst
from facesr.video.stills import read_still

MODELS = [
    *(find_model("detector", name) for name in SHIPPED["detector"]),
    find_model("restorer", "unet-geu2"),
    find_model("embedder", "face-reid"),
]
every_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: model.name)


class Conv(OpRun):
    """As on tensor cores: float16 in and out, summed in float32. The reference's own is far too slow."""

    op_domain = ""

    def _run(self, x, weight, bias=None, **given):
        assert x.dtype == weight.dtype == np.float16
        wide = [None if part is None else torch.tensor(part).float() for part in (x, weight, bias)]
        layout = given["strides"], given["pads"][:2], given["dilations"], given["group"]
        return (torch.conv2d(*wide, *layout).half().numpy(),)


class Resize(OpRun):
    op_domain = ""

    def _run(self, x, roi, scales, **given):
        assert (given["mode"], list(scales)) == ("nearest", [1, 1, 2, 2])
        return (x.repeat(2, axis=2).repeat(2, axis=3),)


class HalfRuntime:
    """The graph that TensorRT gets, in the shapes that Triton gets. A CPU runtime would widen it."""

    any_shape = False

    def __init__(self, model):
        self.model, self.facts = model, facts_of(model)
        self._graph = ReferenceEvaluator(half_precision(model.path), new_ops=[Conv, Resize])

    def __call__(self, inputs):
        assert {name: list(array.shape[1:]) for name, array in inputs.items()} in input_shapes(
            self.model.role
        )
        with np.errstate(all="ignore"):  # The reference's sigmoid works out a branch that it discards.
            return self._graph.run(None, inputs)[0]


@every_model
def test_each_config_is_current(model):
    text = (model.path.parents[1] / "config.pbtxt").read_text()

    config = text_format.Parse(text, ModelConfig())

    assert text == triton_config(model)
    assert (config.platform, config.HasField("dynamic_batching")) == ("tensorrt_plan", True)
    assert len(config.model_warmup) == len(input_shapes(model.role))


@every_model
def test_each_graph_builds(tmp_path, model):
    tensorrt = pytest.importorskip("tensorrt_rtx_bindings")

    install_engine(model, tmp_path, tmp_path / "cache", Toolchain(tensorrt, "A"))

    assert (tmp_path / model.name / "1" / "model.plan").stat().st_size > model.path.stat().st_size / 2


def test_engines_are_cached_by_weights_and_gpu(tmp_path):
    tensorrt, model = pytest.importorskip("tensorrt_rtx_bindings"), MODELS[0]
    changed = Model(model.name, model.role, tmp_path / "changed.onnx")
    changed.path.write_bytes(model.path.read_bytes().replace(b"steps_done", b"steps_dune"))

    built = [
        install_engine(each, tmp_path / "models", tmp_path / "cache", Toolchain(tensorrt, gpu))
        for each, gpu in [(model, "A"), (model, "A"), (model, "B"), (changed, "A")]
    ]

    assert built == [True, False, True, True]
    assert changed.sha256 in (tmp_path / "models" / model.name / "config.pbtxt").read_text()


@pytest.mark.may_skip
@pytest.mark.skipif(bool(ctypes.util.find_library("cuda")), reason="this machine has a GPU driver")
def test_export_says_that_it_needs_a_gpu(cli):
    result = cli("export", "--tensorrt", "--out", "models")

    assert result.returncode == 1
    assert "no NVIDIA GPU" in result.stderr


@pytest.mark.parametrize("name", SHIPPED["detector"])
def test_half_precision_finds_the_same_faces(walk, name):
    model = find_model("detector", name)

    half, usual = (Detector(kind(model)).in_picture(walk[9], 0.45) for kind in (HalfRuntime, LocalRuntime))

    assert len(half) == len(usual) == 1
    assert boxes.iou(half.xyxy, usual.xyxy)[0, 0] > 0.9


@pytest.mark.parametrize("name", ["bursts-paper", "bursts-cctv"])
def test_half_precision_costs_under_a_twentieth_of_a_decibel(tmp_path, test_data, name):
    with tarfile.open(test_data / f"{name}.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    restorers = [Restorer(kind(find_model("restorer", "unet-geu2"))) for kind in (LocalRuntime, HalfRuntime)]

    losses = []
    for folder in burst_folders(tmp_path / name)[::7]:
        stack, label = aligned(*read_burst(folder))[1], read_still(folder / "label.png").rgb
        full, half = (cv2.PSNR(restore(stack), label) for restore in restorers)
        losses.append(full - half)

    print(f"{name}: mean {np.mean(losses):.4f} dB, most {max(losses):.4f} dB, of {len(losses)} bursts")
    assert 0 < max(map(abs, losses)) < 0.05
