"""The records that are stored for a job, and the one that the API shows."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from facesr.video.source import Progress

FinalState = Literal["done", "failed", "cancelled"]


class Upload(BaseModel):
    name: str
    size: int


class JobSpec(BaseModel):
    """The content of `job.json`. It is written once, when every file is stored."""

    format: Literal[1] = 1
    created: datetime
    files: list[Upload]
    sequence: bool
    options: dict[str, float]


class Attempt(BaseModel):
    """The content of `attempts/N.json`. Whoever creates it runs the job, and rewrites it as a heartbeat."""

    runner: str
    beat: int = 0
    """The number of heartbeats so far."""
    progress: Progress | None = None
    released: bool = False
    """The runner put the job back in the queue, through no fault of the job's."""
    disk_full: bool = False
    """The runner released the job because it ran out of disk space."""


class Outcome(BaseModel):
    """The content of `outcome.json`. Only the first to create it counts, so a job has exactly one."""

    state: FinalState
    ended: datetime
    attempt: int | None = None
    """The number of the attempt that made the result."""
    faces: int | None = None
    errors: list[str] = []


class Job(BaseModel):
    id: str
    state: Literal["queued", "running"] | FinalState
    created: datetime
    files: list[Upload]
    progress: Progress | None = Field(default=None, description="How far the job is, while it runs.")
    waiting: str | None = Field(
        default=None, description="A fault of the service, such as a full disk, that the job may wait for."
    )
    faces: int | None = Field(default=None, description="The number of faces, once the job is done.")
    errors: list[str] = Field(default=[], description="Why the job failed, or which of its files did.")
    ended: datetime | None = None
    expires: datetime | None = Field(default=None, description="When the job is deleted, with its files.")
