"""`python -m loadtest SCENE.mp4`: starts the service, plays live cameras at it, and prints the figures."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Annotated, Any

import typer

from loadtest import usage
from loadtest.cameras import Clip, play
from loadtest.faults import kill_in_turn
from loadtest.scoring import score
from loadtest.service import serving
from loadtest.triton import Triton


def main(
    scene: Annotated[
        Path, typer.Argument(description="A video, with its truth beside it as .jsonl.", exists=True)
    ],
    cameras: Annotated[int, typer.Option(ge=1, le=200)] = 10,
    minutes: Annotated[float, typer.Option(ge=0, le=240)] = 5,
    deaf: Annotated[int, typer.Option(ge=0, le=50, description="Further cameras that never read.")] = 0,
    faults: Annotated[bool, typer.Option(description="Kill each part in turn.")] = False,
    nodes: Annotated[
        int, typer.Option(ge=0, le=4, description="Run on a cluster, with a gateway a node.")
    ] = 0,
    triton: Annotated[
        Path | None, typer.Option(description="The folder from loadtest/triton/install.")
    ] = None,
) -> None:
    clip = Clip(scene)
    laps = max(round(60 * minutes / clip.seconds), 1)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        whole_s, further_s = usage.command_line_cpu_s(scene, folder)
        settings: dict[str, Any] = {"max_streams": cameras + deaf, "gateways": nodes or 1}
        models = None
        if triton:
            models = stack.enter_context(Triton(triton.resolve(), folder))
            models.start()
            settings |= {"triton": models.address, "pipeline__detector": "small"}
        service = stack.enter_context(serving(folder, nodes=nodes, **settings))
        idle = usage.idle_cores(service)

        threads, over = stack.enter_context(ThreadPoolExecutor()), Event()
        stack.callback(over.set)
        memory = threads.submit(usage.memory_over_time, service, laps * clip.seconds / 10, over)
        killing = threads.submit(kill_in_turn, service, models, scene, 12 * minutes) if faults else None
        started_s, served_s, own_s = time.monotonic(), service.cpu_s(), time.process_time()
        parts_s = usage.by_deployment_s(service)
        played = play(service.client(), clip, cameras, laps, deaf)
        elapsed_s = time.monotonic() - started_s
        served_s, own_s = service.cpu_s() - served_s - idle * elapsed_s, time.process_time() - own_s
        over.set()

        figures = score(played, clip, laps, scene.with_suffix(".jsonl"))
        figures["service's memory through the run, MB"] = memory.result()
        if killing:
            figures |= killing.result()
        elif not deaf and not triton:
            each_s = served_s / cameras / laps
            figures |= {
                "cores: idle, over idle, load generator": [
                    round(cores, 2) for cores in (idle, served_s / elapsed_s, own_s / elapsed_s)
                ],
                "CPU s a lap, by deployment": {
                    part: round((cpu_s - parts_s[part]) / cameras / laps, 2)
                    for part, cpu_s in usage.by_deployment_s(service).items()
                },
                "CPU s a lap, served": round(each_s, 2),
                "command line, whole run": f"{whole_s:.2f} (served: {each_s / whole_s:.2f} times)",
                "command line, without start-up": f"{further_s:.2f} (served: {each_s / further_s:.2f} times)",
                "detection passes in a call": round(
                    service.metric("batch_size_sum") / service.metric("batch_size_count"), 1
                ),
            }
        if nodes:
            figures["frames by gateway"] = [
                service.metric("frames_total", gateway=str(n)) for n in range(nodes)
            ]
    for name, value in figures.items():
        print(f"{name}: {value}")


if __name__ == "__main__":
    typer.run(main)
