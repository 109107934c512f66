"""Loads pretrained weights: timm's checkpoints, and facesr's own exports."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path

import onnx
import torch
from google.protobuf.message import DecodeError
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from facesr.core.errors import ModelError


def load_timm(load: Callable[[Mapping[str, Tensor]], None], path: Path, name: str) -> None:
    """Give `load` the weights of timm's model `name`, which the user has downloaded to `path`."""
    try:
        load(load_file(path))
    except (OSError, SafetensorError, KeyError, RuntimeError) as error:
        raise ModelError(f"{path} must be the model.safetensors of timm/{name} on Hugging Face") from error


def stated_recipe(onnx_path: Path, network: str) -> str:
    """Return the recipe, as JSON, of an export of this kind of network."""
    try:
        recipe = {entry.key: entry.value for entry in onnx.load(onnx_path).metadata_props}["recipe"]
        if json.loads(recipe)["network"] == network:
            return str(recipe)
    except OSError, DecodeError, KeyError, ValueError:
        pass
    raise ModelError(f"{onnx_path} is no {network} from `facesr export`")


@torch.no_grad()
def load_export(network: nn.Module, onnx_path: Path) -> set[str]:
    """Set the network's weights from an export, which keeps their names, and return the names.

    The network may be wider or deeper. The weights from its new channels to its old ones start at zero.
    """
    state = network.state_dict()
    try:
        weights = onnx.load(onnx_path).graph.initializer
        for stored in weights:
            old, new = torch.tensor(onnx.numpy_helper.to_array(stored)), state[stored.name]
            new[: len(old)] = 0
            new[tuple(map(slice, old.shape))].copy_(old)
    except (OSError, DecodeError, KeyError, RuntimeError) as error:
        raise ModelError(
            f"{onnx_path} is not an export of the recipe's network, or of a smaller one"
        ) from error
    return {stored.name for stored in weights}
