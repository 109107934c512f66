"""Runs a model in this process, on the CPU, with OpenVINO."""

import platform
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
from numpy.typing import NDArray

from facesr.errors import ModelError
from facesr.models import eight_bit
from facesr.models.catalogue import INPUTS, Model
from facesr.models.vino import openvino

_FAST_IN_EIGHT_BITS = platform.machine().lower() in ("x86_64", "amd64")
_KERNELS_PER_SHAPE = 30
_SHAPES_KEPT = {"detector": 13, "restorer": 2}
"""The detector's canvases recur all the time; a burst's shape seldom does."""


def compile_for_cpu(
    path: Path, full_precision: bool = False, shapes: int = 1
) -> tuple[openvino.CompiledModel, str]:
    """The model, and its precision: the fastest that suits it and this processor, or else float32."""
    config: dict[str, Any] = {
        "INFERENCE_NUM_THREADS": 1,
        "ENABLE_CPU_PINNING": False,
        # Kernels are kept for each input shape, at several MB a shape. The default of 5000 lets a
        # long video take gigabytes.
        "CPU_RUNTIME_CACHE_CAPACITY": str(_KERNELS_PER_SHAPE * shapes),
    }
    try:
        core = openvino.Core()
        graph = core.read_model(path.read_bytes())
        in_bytes = not full_precision and _FAST_IN_EIGHT_BITS and eight_bit.has_ranges(graph)
        if in_bytes:
            eight_bit.quantise(graph)
        if in_bytes or full_precision:
            config["INFERENCE_PRECISION_HINT"] = "f32"
        compiled = core.compile_model(graph, "CPU", config)
    except (OSError, RuntimeError) as error:
        raise ModelError(f"{path} is not an ONNX model that can be run") from error
    return compiled, "int8" if in_bytes else compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name()


class LocalRuntime:
    """One model on one thread. Not for use from several threads at once."""

    any_shape = True

    def __init__(self, model: Model) -> None:
        self.model = model
        # The restorer's output is the picture itself, which should not depend on the processor.
        exact = model.role == "restorer"
        compiled, self._precision = compile_for_cpu(model.path, exact, _SHAPES_KEPT[model.role])
        if tuple(port.any_name for port in compiled.inputs) != INPUTS[model.role]:
            raise ModelError(f"{model.path} is not a {model.role} from `facesr export`")
        self._request = compiled.create_infer_request()

    @cached_property
    def processor(self) -> str | None:
        # Cloud machines of several generations share a name, so their instructions count too.
        name = openvino.Core().get_property("CPU", "FULL_DEVICE_NAME").strip()
        usable = (word.lstrip("*") for word in cv2.getCPUFeaturesLine().split() if not word.endswith("?"))
        return f"{name}, {platform.system()}, {' '.join(usable)}"

    @property
    def description(self) -> str:
        return f"OpenVINO {openvino.get_version().split('-')[0]}, CPU, {self._precision}"

    def __call__(self, inputs: Mapping[str, NDArray[Any]]) -> NDArray[Any]:
        output: NDArray[Any] = self._request.infer(dict(inputs), share_inputs=True, share_outputs=True)[0]
        return output
