"""Rewrites an OpenVINO graph so that its convolutions run on 8-bit integers.

The model file stays in floating point, for other runtimes and for further training. Its metadata
holds the range of each convolution's input.
"""

import json
from typing import Any

import numpy as np

from facesr.models.catalogue import RANGES
from facesr.models.vino import openvino

_WEIGHT_LEVELS = 63
"""Weights get seven bits. With eight, sums of two products overflow on processors without VNNI."""


def has_ranges(graph: openvino.Model) -> bool:
    return bool(graph.has_rt_info(["framework", RANGES]))


def quantize(graph: openvino.Model) -> None:
    ops = openvino.opset13
    ranges = json.loads(graph.get_rt_info(["framework", RANGES]).astype(str))
    for convolution in [op for op in graph.get_ordered_ops() if op.get_type_name() == "Convolution"]:
        source = convolution.input_value(0)
        stored = convolution.input_value(1).get_node().input_value(0).get_node()
        if source.get_node().get_type_name() != "FakeQuantize":
            _round_to_bytes(source, *ranges[stored.get_friendly_name()])
        weight = stored.data.astype(np.float32)
        step = np.maximum(np.abs(weight).max(axis=(1, 2, 3), keepdims=True), 1e-8) / _WEIGHT_LEVELS
        levels = ops.convert(ops.constant(np.rint(weight / step).astype(np.int8)), "f32")
        convolution.input(1).replace_source_output(ops.multiply(levels, step).output(0))


def _round_to_bytes(source: Any, least: float, largest: float) -> None:
    readers = source.get_target_inputs()
    high = np.float32(max(largest, -least * 127 / 128))
    low = np.float32(-high * 128 / 127 if least < 0 else 0)
    rounded = openvino.opset13.fake_quantize(source, low, high, low, high, 256)
    for reader in readers:
        reader.replace_source_output(rounded.output(0))
