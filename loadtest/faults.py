"""Kills each part of the service in turn, with a job under way each time."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx

from loadtest.processes import wait_for
from loadtest.service import Service
from loadtest.triton import Triton


def submit(service: Service, video: Path) -> str:
    reply = service.http.post("/v1/jobs", files={"files": (video.name, video.read_bytes())})
    return str(reply.raise_for_status().headers["Location"])


def job_in(service: Service, job: str, *states: str) -> dict[str, Any]:
    def check() -> dict[str, Any] | None:
        with suppress(httpx.TransportError):
            shown = service.http.get(job).raise_for_status().json()
            return shown if shown["state"] in states else None
        return None

    return wait_for(check, f"a job to be {' or '.join(states)}", 180)


def kill_in_turn(service: Service, triton: Triton | None, video: Path, apart_s: float) -> dict[str, object]:
    """Kill each part, and return how the job that was running at that time ended."""
    jobs = {}
    for part in ("detector", "restorer", "gateway", *(["Triton"] if triton else [])):
        time.sleep(apart_s)
        service.wait_until_ready()
        jobs[part] = submit(service, video)
        job_in(service, jobs[part], "running", "done")
        if triton and part == "Triton":
            triton.kill()
            triton.start()
        else:
            service.kill(part)
    ended = {part: job_in(service, job, "done", "failed") for part, job in jobs.items()}
    return {
        f"job while the {part} died": f"{job['state']}, {job['faces']} faces" for part, job in ended.items()
    }
