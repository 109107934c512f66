"""Runs a model in this process, on the CPU, with OpenVINO."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from facesr.errors import ModelError
from facesr.models.catalogue import INPUTS, Model

# Importing OpenVINO sends an analytics event unless this module cannot be imported.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]

import openvino  # noqa: E402


def compile_for_cpu(path: Path, full_precision: bool = False) -> openvino.CompiledModel:
    """Without `full_precision`, OpenVINO uses 16 bits on processors that are faster with them."""
    config: dict[str, Any] = {
        "INFERENCE_NUM_THREADS": 1,
        "ENABLE_CPU_PINNING": False,
        # Kernels are kept for each input shape, at about 3 MB a shape. This holds about 15 shapes;
        # the default of 5000 lets a long video take gigabytes.
        "CPU_RUNTIME_CACHE_CAPACITY": "450",
    }
    if full_precision:
        config["INFERENCE_PRECISION_HINT"] = "f32"
    try:
        core = openvino.Core()
        return core.compile_model(core.read_model(path.read_bytes()), "CPU", config)
    except (OSError, RuntimeError) as error:
        raise ModelError(f"{path} is not an ONNX model that can be run") from error


class LocalRuntime:
    """One model on one thread. Not for use from several threads at once."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._compiled = compile_for_cpu(model.path)
        if tuple(port.any_name for port in self._compiled.inputs) != INPUTS[model.role]:
            raise ModelError(f"{model.path} is not a {model.role} from `facesr export`")
        self._request = self._compiled.create_infer_request()

    @property
    def description(self) -> str:
        precision = self._compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name()
        return f"OpenVINO {openvino.get_version().split('-')[0]}, CPU, {precision}"

    def __call__(self, inputs: Mapping[str, NDArray[Any]]) -> NDArray[Any]:
        output: NDArray[Any] = self._request.infer(dict(inputs), share_inputs=True, share_outputs=True)[0]
        return output
