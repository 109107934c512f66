"""`python -m loadtest.interfaces VIDEO...`: the seconds that one video takes through each interface."""

import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from facesr.cli.output import print_table
from facesr.client import FileFeed
from loadtest.faults import job_in, submit
from loadtest.processes import FACESR
from loadtest.service import Service, serving


def _seconds(work: Callable[[], object]) -> str:
    started = time.perf_counter()
    work()
    return f"{time.perf_counter() - started:.2f}"


def _command(*words: object) -> str:
    return _seconds(lambda: subprocess.run([*FACESR, *map(str, words)], check=True, capture_output=True))


def _row(service: Service, video: Path, out: Path) -> dict[str, object]:
    row: dict[str, object] = {
        "video": video.name,
        "restore": _command("restore", video, "--out", out / "a"),
        "stream": _command("stream", video, "--server", service.grpc, "--out", out / "b"),
        "Python client": _seconds(lambda: list(service.client().stream(FileFeed(video)))),
    }
    started, job = time.perf_counter(), submit(service, video)
    job_in(service, job, "done")
    row["HTTP job"] = f"{time.perf_counter() - started:.2f}"
    row["verify"] = _command("verify", out / "a", "--source", video)
    face = service.http.get(f"{job}/manifest.json").json()["faces"][-1]
    frame = {"index": face["anchor"]}
    row["a frame"] = _seconds(lambda: service.http.get(f"{job}/frame", params=frame).raise_for_status())
    choice = {"face": face["id"], "anchor": face["frames"][0]["index"]}
    row["revise"] = _seconds(lambda: service.http.post(f"{job}/faces", json=choice).raise_for_status())
    return row


def main(videos: list[Path]) -> None:
    with TemporaryDirectory() as folder, serving(Path(folder)) as service:
        print_table([_row(service, video, Path(folder) / str(n)) for n, video in enumerate(videos)])


if __name__ == "__main__":
    typer.run(main)
