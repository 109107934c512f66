"""Measures the CPU and memory that a load costs, and the command line's cost for the same footage."""

import os
import shutil
import subprocess
import time
from pathlib import Path
from threading import Event

from loadtest.processes import FACESR
from loadtest.service import Service


def idle_cores(service: Service, *, settle_s: float = 3, measure_s: float = 10) -> float:
    """Wait `settle_s`, and return the cores that the idle service uses over the next `measure_s`."""
    time.sleep(settle_s)
    before_s = service.cpu_s()
    time.sleep(measure_s)
    return (service.cpu_s() - before_s) / measure_s


def by_deployment_s(service: Service) -> dict[str, float]:
    parts = ("gateway", "detector", "restorer")
    return {part: sum(sum(replica.cpu_times()[:2]) for replica in service.replicas(part)) for part in parts}


def memory_over_time(service: Service, every_s: float, over: Event) -> list[int]:
    samples = [round(service.memory_mb())]
    while not over.wait(every_s):
        samples.append(round(service.memory_mb()))
    return samples


def command_line_cpu_s(video: Path, folder: Path, *, more_copies: int = 5) -> tuple[float, float]:
    """Return the CPU seconds of `facesr restore` on the video, with and without its start-up.

    The second figure is the mean over `more_copies` further copies of the video in one run.
    """

    def run(copies: int) -> float:
        inputs = [shutil.copy(video, folder / f"{number}{video.suffix}") for number in range(copies)]
        before = os.times()
        command = [*FACESR, "restore", *inputs, "--out", folder / f"case{copies}"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return sum(os.times()[2:4]) - sum(before[2:4])

    whole_s = run(1)
    return whole_s, (run(1 + more_copies) - whole_s) / more_copies
