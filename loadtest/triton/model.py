"""For Triton's Python back end: runs the ONNX file beside it, where a GPU would run the engine."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import triton_python_backend_utils as triton


class TritonPythonModel:
    def initialize(self, arguments: dict[str, str]) -> None:
        config = json.loads(arguments["model_config"])
        self._inputs, self._output = [port["name"] for port in config["input"]], config["output"][0]["name"]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(Path(__file__).with_name("model.onnx"), options)

    def execute(self, requests: list[Any]) -> list[Any]:
        parts = {
            name: [triton.get_input_tensor_by_name(request, name).as_numpy() for request in requests]
            for name in self._inputs
        }
        (output,) = self._session.run(None, {name: np.concatenate(part) for name, part in parts.items()})
        ends = np.cumsum([len(part) for part in parts[self._inputs[0]]])
        return [
            triton.InferenceResponse([triton.Tensor(self._output, own)])
            for own in np.split(output, ends[:-1])
        ]
