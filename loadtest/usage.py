"""What a load costs in CPU and memory, and what the command line costs for the same footage."""

import os
import shutil
import subprocess
import time
from pathlib import Path
from threading import Event

from loadtest.processes import FACESR
from loadtest.service import Service

_IDLE_S = 10
_COPIES = 5


def idle_cores(service: Service) -> float:
    time.sleep(3)
    before_s = service.cpu_s()
    time.sleep(_IDLE_S)
    return (service.cpu_s() - before_s) / _IDLE_S


def by_deployment_s(service: Service) -> dict[str, float]:
    parts = ("gateway", "detector", "restorer")
    return {part: sum(sum(replica.cpu_times()[:2]) for replica in service.replicas(part)) for part in parts}


def memory_over_time(service: Service, every_s: float, over: Event) -> list[int]:
    samples = [round(service.memory_mb())]
    while not over.wait(every_s):
        samples.append(round(service.memory_mb()))
    return samples


def command_line_cpu_s(video: Path, folder: Path) -> tuple[float, float]:
    """Of `facesr restore` on the video: the whole run, and each further copy once it has started."""

    def run(copies: int) -> float:
        inputs = [shutil.copy(video, folder / f"{number}{video.suffix}") for number in range(copies)]
        before = os.times()
        command = [*FACESR, "restore", *inputs, "--out", folder / f"case{copies}"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return sum(os.times()[2:4]) - sum(before[2:4])

    whole_s = run(1)
    return whole_s, (run(1 + _COPIES) - whole_s) / _COPIES
