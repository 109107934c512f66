"""Times whole processes, and the detector alone, beside the peer. Needs a POSIX system."""

import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from facesr.errors import FacesrError
from facesr.evaluation import baselines


@dataclass(frozen=True)
class Cost:
    cpu_s: float
    wall_s: float
    peak_mb: float


def measure(command: list[str | Path]) -> Cost:
    started = time.perf_counter()
    with TemporaryFile("w+") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            raise FacesrError(f"a timed program failed: {log.read().strip()[-300:]}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - started, peak_bytes / 1e6)


def compare_on(video: Path, peer_onnx: Path, rounds: int) -> dict[str, Cost]:
    """Median costs of facesr, the peer and decoding alone, which take turns so that drift hits all alike."""
    costs: dict[str, list[Cost]] = {"facesr": [], "peer": [], "decode": []}
    baseline: list[str | Path] = [sys.executable, "-m", baselines.__name__]
    for _ in range(rounds):
        with TemporaryDirectory() as out:
            costs["facesr"].append(
                measure([sys.executable, "-m", "facesr", "restore", video.absolute(), "--out", out])
            )
        costs["peer"].append(measure([*baseline, "yunet", video.absolute(), peer_onnx]))
        costs["decode"].append(measure([*baseline, "decode", video.absolute()]))
    return {
        name: Cost(*(statistics.median(getattr(c, part) for c in runs) for part in Cost.__annotations__))
        for name, runs in costs.items()
    }
