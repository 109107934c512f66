"""Measures the detector's cost per frame beside YuNet's, on the same runtime."""

import statistics
import time
from pathlib import Path

import numpy as np

from facesr.models.catalogue import Model
from facesr.models.local import compile_for_cpu


def frame_costs_ms(
    detector: Model,
    peer_onnx: Path,
    full_precision: bool,
    shape: tuple[int, int] = (736, 1280),
    rounds: int = 60,
) -> list[tuple[str, float]]:
    """Return the precision and the median CPU time of our detector, and then of YuNet.

    The two take turns for so many `rounds`, on one frame whose height and width are `shape`.
    """
    rgb = np.random.default_rng(0).integers(0, 256, (1, *shape, 3), np.uint8)
    inputs = (rgb, np.ascontiguousarray(rgb.transpose(0, 3, 1, 2), np.float32))
    compiled = [compile_for_cpu(path, full_precision) for path in (detector.path, peer_onnx)]
    requests = [model.create_infer_request() for model, _ in compiled]
    times: tuple[list[float], list[float]] = ([], [])
    for _ in range(rounds):
        for request, frame, times_ms in zip(requests, inputs, times, strict=True):
            started = time.process_time()
            request.infer([frame], share_inputs=True, share_outputs=True)
            times_ms.append(1000 * (time.process_time() - started))
    return [(precision, statistics.median(ms)) for (_, precision), ms in zip(compiled, times, strict=True)]
