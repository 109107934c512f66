"""Runs a model in this process, on the CPU, with OpenVINO."""

import os
import platform
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
from numpy.typing import NDArray

from facesr import __version__
from facesr.core.errors import ModelError
from facesr.models import compile_cache, quantize
from facesr.models.catalogue import INPUTS, Model
from facesr.models.facts import facts_of
from facesr.models.shapes import EMBEDDER_CROP_PX
from facesr.models.vino import core, explained, openvino, read_graph

_FAST_IN_EIGHT_BITS = platform.machine().lower() in ("x86_64", "amd64")
_CAPPED = "ONEDNN_MAX_CPU_ISA" in os.environ
"""With its instruction set capped, OpenVINO would still choose bfloat16, and crash."""
_SHAPES_KEPT = {"detector": 13, "restorer": 2, "upscaler": 2, "enhancer": 6, "embedder": 6}
"""Kernels are cached for this many input shapes. A detector's canvases recur; a burst's shape seldom does."""
_KEPT_COMPILED = ("efficientsrface-small", "unet-geu2", "face-reid")
"""The default models go in the compile cache, because every short run would pay to compile them."""


@dataclass(frozen=True)
class Part:
    """One subgraph of a model that holds several side by side."""

    inputs: tuple[str, ...]
    output: str


def _config(shapes: int, kernels_per_shape: int = 30) -> dict[str, Any]:
    return {
        "INFERENCE_NUM_THREADS": 1,
        "ENABLE_CPU_PINNING": False,
        # Kernels are kept for each input shape, at several MB a shape. The default of 5000 lets a
        # long video take gigabytes.
        "CPU_RUNTIME_CACHE_CAPACITY": str(kernels_per_shape * shapes),
    }


def compile_for_cpu(
    path: Path, full_precision: bool = False, shapes: int = 1, part: Part | None = None
) -> tuple[openvino.CompiledModel, str]:
    """Return the model and its precision: the fastest that suits it and this processor, or else float32."""
    config = _config(shapes)
    with explained(path):
        graph = read_graph(path)
        if part:
            inputs = [graph.input(name).get_node() for name in part.inputs]
            graph = openvino.Model([graph.output(part.output).get_node()], inputs)
        if tuple(port.any_name for port in graph.inputs) == INPUTS["embedder"]:
            # It is given one crop at a time, and a fixed shape saves a fifth of its time.
            graph.reshape([1, EMBEDDER_CROP_PX, EMBEDDER_CROP_PX, 3])
        in_bytes = not full_precision and _FAST_IN_EIGHT_BITS and quantize.has_ranges(graph)
        if in_bytes:
            quantize.quantize(graph)
        if in_bytes or full_precision or _CAPPED:
            config["INFERENCE_PRECISION_HINT"] = "f32"
        compiled = core().compile_model(graph, "CPU", config)
    return compiled, "int8" if in_bytes else compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name()


class LocalRuntime:
    """Runs one model. Each call takes one core, and threads that call at once each get a copy."""

    any_shape = True

    def __init__(self, model: Model, part: Part | None = None) -> None:
        self.model, self._part = model, part
        compiled, self._precision = self._compile()
        self.facts = facts_of(model)
        if tuple(port.any_name for port in compiled.inputs) != (part.inputs if part else INPUTS[model.role]):
            raise ModelError(f"{model.path} is no {model.role} from `facesr export`")
        self._idle = [compiled.create_infer_request()]

    @cached_property
    def processor(self) -> str | None:
        # Cloud machines of several generations share a name, so their instructions count too.
        name = core().get_property("CPU", "FULL_DEVICE_NAME").strip()
        usable = (word.lstrip("*") for word in cv2.getCPUFeaturesLine().split() if not word.endswith("?"))
        return f"{name}, {platform.system()}, {' '.join(usable)}"

    @property
    def description(self) -> str:
        return f"OpenVINO {openvino.get_version().split('-')[0]}, CPU, {self._precision}"

    def _compile(self) -> tuple[openvino.CompiledModel, str]:
        model, shapes = self.model, _SHAPES_KEPT[self.model.role]
        if model.name not in _KEPT_COMPILED:
            return compile_for_cpu(model.path, shapes=shapes, part=self._part)
        abilities = core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        key = f"{__version__} {model.sha256} {openvino.get_version()} {self.processor} {abilities} {_CAPPED}"
        if data := compile_cache.read(key):
            precision, _, blob = data.partition(b" ")
            config = _config(shapes) | {"INFERENCE_PRECISION_HINT": precision.decode().replace("int8", "f32")}
            return core().import_model(blob, "CPU", config), precision.decode()
        compiled, kind = compile_for_cpu(model.path, shapes=shapes)
        compile_cache.write(key, f"{kind} ".encode() + compiled.export_model().getvalue())
        return compiled, kind

    def __call__(self, inputs: Mapping[str, NDArray[Any]]) -> NDArray[Any]:
        try:
            request = self._idle.pop()
        except IndexError:
            request = self._compile()[0].create_infer_request()
        output: NDArray[Any] = request.infer(dict(inputs), share_inputs=True)[0]
        self._idle.append(request)
        return output
