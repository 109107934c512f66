"""Builds TensorRT engines, and caches them for the next start."""

import ctypes
import hashlib
import os
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from uuid import uuid4

from facesr.core.errors import ModelError
from facesr.models.catalogue import Model
from facesr.models.engines.config import BATCHING, input_shapes, triton_config
from facesr.models.engines.half import half_precision


@dataclass(frozen=True)
class Toolchain:
    """An engine fits one model of GPU and one version of TensorRT."""

    tensorrt: ModuleType
    gpu: str

    @classmethod
    def of_this_machine(cls) -> Toolchain:
        gpu = _first_gpu()
        import tensorrt

        return cls(tensorrt, gpu)


def write_configs(models: Iterable[Model], out: Path) -> None:
    for model in models:
        (out / model.name).mkdir(parents=True, exist_ok=True)
        (out / model.name / "config.pbtxt").write_text(triton_config(model), "utf-8")


def install_engine(model: Model, out: Path, cache: Path, toolchain: Toolchain) -> bool:
    """Put the model in the Triton repository `out`. Return whether its engine had to be built."""
    graph = half_precision(model.path).SerializeToString()
    cache_key = (
        toolchain.tensorrt.__name__,
        toolchain.tensorrt.__version__,
        toolchain.gpu,
        triton_config(model),
    )
    cached = cache / f"{hashlib.sha256(graph + repr(cache_key).encode()).hexdigest()}.plan"
    is_new = not cached.exists()
    if is_new:
        cache.mkdir(parents=True, exist_ok=True)
        # Pods that share a cache may build at once, and none may read half an engine.
        partial = cache / f"{uuid4()}.partial"
        partial.write_bytes(_build(model, graph, toolchain.tensorrt))
        partial.replace(cached)
    (out / model.name / "1").mkdir(parents=True, exist_ok=True)
    shutil.copyfile(cached, out / model.name / "1" / "model.plan")
    write_configs([model], out)
    return is_new


def _build(model: Model, graph: bytes, tensorrt: ModuleType) -> bytes:
    logger = tensorrt.Logger(tensorrt.Logger.ERROR)
    builder = tensorrt.Builder(logger)
    network = builder.create_network()
    parser = tensorrt.OnnxParser(network, logger)
    if not parser.parse(graph):
        raise ModelError(f"TensorRT cannot read {model.path}: {parser.get_error(0).desc()}")
    shapes = input_shapes(model.role)
    smallest, typical, largest = shapes[0], shapes[len(shapes) // 2], shapes[-1]
    profile, max_batch = builder.create_optimization_profile(), BATCHING.max_batch_size
    for name in smallest:
        profile.set_shape(
            name, [1, *smallest[name]], [max_batch // 2, *typical[name]], [max_batch, *largest[name]]
        )
    config = builder.create_builder_config()
    config.add_optimization_profile(profile)
    engine = builder.build_serialized_network(network, config)
    if engine is None:
        raise ModelError(f"TensorRT cannot build {model.path}; its messages are above")
    return bytes(engine)


def _first_gpu() -> str:
    """Return the name of the CUDA device that TensorRT builds for."""
    missing = ModelError("no NVIDIA GPU was found; build the engines on the machine where Triton will run")
    try:
        driver = ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        raise missing from None
    device, name = ctypes.c_int(), ctypes.create_string_buffer(256)
    if driver.cuInit(0) or driver.cuDeviceGet(ctypes.byref(device), 0):
        raise missing
    if driver.cuDeviceGetName(name, len(name), device):
        raise missing
    return name.value.decode()
