"""Rewrites an exported graph to compute in float16. TensorRT 11 takes its precision from the graph."""

from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import TensorProto, helper, numpy_helper

from facesr.core.errors import ModelError


def half_precision(path: Path) -> onnx.ModelProto:
    """Return the model in float16. Its inputs and outputs keep their types."""
    try:
        model = onnx.load_from_string(path.read_bytes())
    except DecodeError as error:
        raise ModelError(f"{path} is not an ONNX model from `facesr export`") from error
    graph = model.graph
    # ONNX requires float32 for the scales of a Resize node, whatever it resizes.
    scales = {name for node in graph.node if node.op_type == "Resize" for name in node.input[1:]}
    for node in reversed(graph.node):
        if scales.intersection(node.output):
            scales.update(node.input)
            continue
        for attribute in node.attribute:
            if node.op_type == "Cast" and attribute.name == "to" and attribute.i == TensorProto.FLOAT:
                attribute.i = TensorProto.FLOAT16
            elif attribute.t.data_type == TensorProto.FLOAT:
                halved = numpy_helper.to_array(attribute.t).astype(np.float16)
                attribute.t.CopyFrom(numpy_helper.from_array(halved))

    # TensorRT accepts a uint8 input only if it goes straight into a Cast node.
    inner_names = {port.name: f"{port.name}.float16" for port in (*graph.input, *graph.output)}
    for node in graph.node:
        node.input[:] = [inner_names.get(name, name) for name in node.input]
        node.output[:] = [inner_names.get(name, name) for name in node.output]
    for port in graph.input:
        graph.node.insert(
            0, helper.make_node("Cast", [port.name], [inner_names[port.name]], to=TensorProto.FLOAT16)
        )
    for port in graph.output:
        graph.node.append(
            helper.make_node("Cast", [inner_names[port.name]], [port.name], to=TensorProto.FLOAT)
        )
    del graph.value_info[:]
    onnx.checker.check_model(model, full_check=True)
    return model
