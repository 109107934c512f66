"""Writes a run's network as ONNX, with half-precision weights under their own names."""

import io
import json
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from facesr.core.bursts import MAX_FRAMES
from facesr.files import check_new
from facesr.models.catalogue import DESCRIBED, FACTS, GENERATIVE, INPUTS, OUTPUT, RANGES
from facesr.models.shapes import EMBEDDER_CROP_PX
from facesr.research.training.checkpoint import read_checkpoint
from facesr.research.training.recipe import EnhancerRecipe, Recipe

_PICTURES = {0: "batch", 1: "height", 2: "width"}
_AXES = {
    "images": _PICTURES,
    "predictions": {0: "batch", 1: "anchors"},
    "frames": {0: "batch", 1: "length", 2: "height", 3: "width"},
    "usable": {0: "batch", 1: "length"},
    "correction": {0: "batch", 1: "height", 2: "width"},
    "burst": {0: "batch", 2: "rows", 3: "columns"},
    "crops": {0: "batch"},
    "descriptions": {0: "batch"},
    "references": {0: "count", 1: "its_height", 2: "its_width"},
    DESCRIBED: {0: "count", 2: "its_rows", 3: "its_columns"},
    "frame": _PICTURES,
    "warped": {0: "helpers", 1: "height", 2: "width"},
    "features": {0: "helpers", 2: "their_rows", 3: "their_columns"},
    "places": {0: "helpers", 1: "rows", 2: "columns"},
}


def _example(recipe: Recipe) -> tuple[torch.Tensor, ...]:
    def pictures(*shape: int) -> torch.Tensor:
        return torch.zeros(*shape, 3, dtype=torch.uint8)

    if isinstance(recipe, EnhancerRecipe):
        known = (torch.zeros(6, recipe.build().aligned, 5, 7), torch.zeros(6, 8, 12, 2))
        return pictures(3, 20, 28), pictures(2, 32, 48), pictures(6, 32, 48), *known
    return {
        "detector": (pictures(2, 64, 96),),
        "restorer": (pictures(2, 3, 32, 48), torch.ones(2, 3)),
        "upscaler": (pictures(2, MAX_FRAMES, 32, 48),),
        "embedder": (pictures(2, EMBEDDER_CROP_PX, EMBEDDER_CROP_PX),),
    }[recipe.role]


def export(run: Path, out: Path) -> None:
    check_new(out)
    saved = read_checkpoint(run)
    role, network = saved.recipe.role, saved.recipe.build()
    # A layer that the run's release lacked keeps its first weights, which are zero.
    network.load_state_dict(saved.network, strict=False)
    outputs = [DESCRIBED, OUTPUT[role]] if role == "enhancer" else [OUTPUT[role]]

    traced = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        # Tracing without folding keeps batch norm and the weights' names, so that training can
        # start from the export. Runtimes fold them as they load.
        torch.onnx.export(
            network.eval(),
            _example(saved.recipe),
            traced,  # type: ignore[arg-type]
            dynamo=False,
            do_constant_folding=False,
            opset_version=18,
            input_names=list(INPUTS[role]),
            output_names=outputs,
            dynamic_axes={name: _AXES[name] for name in (*INPUTS[role], *outputs)},
        )
    model = onnx.load_from_string(traced.getvalue())
    _store_as_float16(model.graph)
    metadata = {"recipe": saved.recipe.model_dump_json(), "steps_done": str(saved.steps_done)}
    if saved.ranges:
        metadata[RANGES] = json.dumps(saved.ranges)
    facts = saved.recipe.facts()
    metadata[FACTS] = facts.model_dump_json(exclude_unset=True)
    if facts.generative:
        metadata[GENERATIVE] = "yes"
    helper.set_model_props(model, metadata)
    onnx.checker.check_model(model)
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_bytes(model.SerializeToString())


def _store_as_float16(graph: onnx.GraphProto) -> None:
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
