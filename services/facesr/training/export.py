"""Writes a run's network as ONNX, with half-precision weights under their own names."""

import io
import json
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import nn

from facesr.errors import OutputError
from facesr.models.catalogue import INPUTS, OUTPUT, RANGES, Role
from facesr.training.checkpoint import read_checkpoint
from facesr.training.networks.efficientsrface import EfficientSRFace
from facesr.training.networks.unet_geu2 import UNetGEU2
from facesr.training.recipe import DetectorRecipe

_AXES = {
    "images": {0: "batch", 1: "height", 2: "width"},
    "predictions": {0: "batch", 1: "anchors"},
    "frames": {0: "batch", 1: "length", 2: "height", 3: "width"},
    "usable": {0: "batch", 1: "length"},
    "correction": {0: "batch", 1: "height", 2: "width"},
}


def export(run: Path, out: Path) -> None:
    if out.exists():
        raise OutputError(f"{out} already exists; choose a new name")
    saved = read_checkpoint(run)
    network: nn.Module
    example: tuple[torch.Tensor, ...]
    role: Role
    if isinstance(saved.recipe, DetectorRecipe):
        role, network = "detector", EfficientSRFace(saved.recipe.shape)
        example = (torch.zeros(2, 64, 96, 3, dtype=torch.uint8),)
    else:
        role, network = "restorer", UNetGEU2(saved.recipe.shape)
        example = (torch.zeros(2, 3, 32, 48, 3, dtype=torch.uint8), torch.ones(2, 3))
    network.load_state_dict(saved.network)

    traced = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        # Tracing without folding keeps batch norm and the weights' names, so that training can
        # start from the export. Runtimes fold them as they load.
        torch.onnx.export(
            network.eval(),
            example,
            traced,  # type: ignore[arg-type]
            dynamo=False,
            do_constant_folding=False,
            opset_version=18,
            input_names=list(INPUTS[role]),
            output_names=[OUTPUT[role]],
            dynamic_axes={name: _AXES[name] for name in (*INPUTS[role], OUTPUT[role])},
        )
    model = onnx.load_from_string(traced.getvalue())
    _halve_weights(model.graph)
    notes = {"recipe": saved.recipe.model_dump_json(), "steps_done": str(saved.steps_done)}
    helper.set_model_props(model, notes | ({RANGES: json.dumps(saved.ranges)} if saved.ranges else {}))
    onnx.checker.check_model(model)
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_bytes(model.SerializeToString())


def _halve_weights(graph: onnx.GraphProto) -> None:
    """Store each weight as float16, with a cast back to float32 at the head of the graph."""
    widened = {}
    for weight in graph.initializer:
        weight.CopyFrom(
            numpy_helper.from_array(numpy_helper.to_array(weight).astype(np.float16), weight.name)
        )
        widened[weight.name] = f"{weight.name}.float32"
    for node in graph.node:
        node.input[:] = [widened.get(name, name) for name in node.input]
    for name, wide in widened.items():
        graph.node.insert(0, helper.make_node("Cast", [name], [wide], to=onnx.TensorProto.FLOAT))
