"""Times whole processes beside the peer, OpenCV with YuNet. It needs Linux, to pin a process to a core."""

import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from facesr.cases.folder import read_manifest
from facesr.core.errors import FacesrError
from facesr.research.evaluation import baselines

FACESR = (sys.executable, "-m", "facesr")
BASELINE = (sys.executable, "-m", baselines.__name__)
_GNU_TIME = ("time", "--format=%M")
"""GNU time gives the peak memory. The kernel's figure for a direct child would include this process's."""


@dataclass(frozen=True)
class Cost:
    wall_s: float
    peak_mb: float


def measure(command: Sequence[str | Path], one_core: bool = False) -> Cost:
    """Run a command, and return its wall time and peak resident memory."""
    pinned = ("taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))) if one_core else ()
    # The `facesr` command sets such limits for itself, and a peer must not inherit them.
    unlimited = {name: value for name, value in os.environ.items() if "THREADS" not in name}
    started = time.perf_counter()
    with TemporaryFile("w+") as log:
        status = subprocess.call(
            [*_GNU_TIME, *pinned, *command], stdout=subprocess.DEVNULL, stderr=log, env=unlimited
        )
        wall_s = time.perf_counter() - started
        log.seek(0)
        stderr_text = log.read().strip()
    if status:
        raise FacesrError(f"a timed program failed: {stderr_text[-300:]}")
    return Cost(wall_s, int(stderr_text.split()[-1]) * 1024 / 1e6)


def compare_on(footage: Path, peer_onnx: Path, rounds: int, brief: bool = False) -> dict[str, object]:
    """Return a table's row of median wall seconds. `brief` leaves out the peer's runs on one core.

    The programs take turns, so that a drift in the machine's speed affects all alike.
    """
    footage, costs = footage.absolute(), defaultdict[str, list[Cost]](list)
    for _ in range(rounds):
        for cores, one_core in (("one core", True), ("all", False)):
            with TemporaryDirectory() as out:
                costs[f"facesr, {cores}"].append(
                    measure([*FACESR, "restore", footage, "--out", out], one_core)
                )
                stills = len(read_manifest(Path(out)).faces)
            if not (brief and one_core):
                costs[f"peer, {cores}"].append(measure([*BASELINE, "opencv", footage, peer_onnx], one_core))
        if not brief:
            costs["YuNet on OpenVINO"].append(measure([*BASELINE, "openvino", footage, peer_onnx], True))
        costs["decoding"].append(measure([*BASELINE, "decode", footage], True))
    columns = (
        "facesr, one core",
        "peer, one core",
        "YuNet on OpenVINO",
        "decoding",
        "facesr, all",
        "peer, all",
    )
    return {
        "footage": footage.name,
        **{
            name: f"{statistics.median(cost.wall_s for cost in costs[name]):.2f}" if costs[name] else ""
            for name in columns
        },
        "peak MB": round(max(cost.peak_mb for cost in costs["facesr, all"])),
        "stills": stills,
    }
