"""Lists each model's input shapes, and writes the Triton config that follows from them."""

import json
from dataclasses import dataclass

from facesr.core.bursts import MAX_FRAMES
from facesr.models import anchors
from facesr.models.catalogue import OUTPUT, Model, Role
from facesr.models.shapes import (
    EMBEDDER_CROP_PX,
    EMBEDDING_DIMENSIONS,
    LARGE_CANVASES,
    MAX_BATCH,
    SHARED_CANVASES,
    TILES,
)


@dataclass(frozen=True)
class BatchingSettings:
    """Triton's dynamic batching. An engine is built for the same batch sizes."""

    max_batch_size: int = MAX_BATCH
    """Triton joins at most this many requests into one batch."""
    max_queue_delay_us: int = 2000
    """A request waits this long for others to share its batch."""


BATCHING = BatchingSettings()
_TYPES = {"images": "TYPE_UINT8", "frames": "TYPE_UINT8", "usable": "TYPE_FP32", "crops": "TYPE_UINT8"}
_OUTPUT_DIMS: dict[Role, list[int]] = {
    "detector": [-1, anchors.CHANNELS],
    "restorer": [-1, -1, 3],
    "embedder": [EMBEDDING_DIMENSIONS + 2],
}


def input_shapes(role: Role) -> list[dict[str, list[int]]]:
    """Return every shape of request that facesr sends, smallest first, without the batch axis."""
    if role == "detector":
        return [{"images": [*canvas, 3]} for canvas in (*SHARED_CANVASES, *LARGE_CANVASES)]
    if role == "embedder":
        return [{"crops": [EMBEDDER_CROP_PX, EMBEDDER_CROP_PX, 3]}]
    return [{"frames": [MAX_FRAMES, *tile, 3], "usable": [MAX_FRAMES]} for tile in TILES]


def triton_config(model: Model, batching: BatchingSettings = BATCHING) -> str:
    """Return the text of `config.pbtxt`."""
    shapes = input_shapes(model.role)
    lines = [
        "# Generated from the model catalogue by `facesr export --configs`.",
        f"name: {json.dumps(model.name, ensure_ascii=False)}",
        'platform: "tensorrt_plan"',
        f"max_batch_size: {batching.max_batch_size}",
    ]
    for name, smallest in shapes[0].items():
        dims = [low if low == high else -1 for low, high in zip(smallest, shapes[-1][name], strict=True)]
        lines.append(f'input {{ name: "{name}" data_type: {_TYPES[name]} dims: {dims} }}')
    lines += [
        f'output {{ name: "{OUTPUT[model.role]}" data_type: TYPE_FP32 dims: {_OUTPUT_DIMS[model.role]} }}',
        f"dynamic_batching {{ max_queue_delay_microseconds: {batching.max_queue_delay_us} }}",
        "instance_group { kind: KIND_GPU count: 1 }",
        f'parameters {{ key: "sha256" value {{ string_value: "{model.sha256}" }} }}',
        'parameters { key: "precision" value { string_value: "f16" } }',
    ]
    for number, request in enumerate(shapes, start=1):
        lines += ["model_warmup {", f'  name: "shape {number}"', "  batch_size: 1"]
        lines += [
            f'  inputs {{ key: "{name}" value {{ data_type: {_TYPES[name]} dims: {dims} zero_data: true }} }}'
            for name, dims in request.items()
        ]
        lines.append("}")
    return "\n".join(lines) + "\n"
