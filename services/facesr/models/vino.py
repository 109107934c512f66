"""The only import of OpenVINO, and the reading of ONNX graphs with it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from facesr.core.errors import ModelError

# Importing OpenVINO sends an analytics event unless this module cannot be imported.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]

import openvino  # noqa: E402

__all__ = ["core", "explained", "openvino", "read_graph"]

core = cache(openvino.Core)


def read_graph(path: Path) -> openvino.Model:
    return core().read_model(path.read_bytes())


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn OpenVINO's failure to read or compile a model into a `ModelError`."""
    try:
        yield
    except (OSError, RuntimeError) as error:
        raise ModelError(f"{path} is not an ONNX model that can be run") from error
