"""What is stored of a job, and what the API shows of one."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from facesr.video.source import Progress

Ending = Literal["done", "failed", "cancelled"]


class Upload(BaseModel):
    name: str
    size: int


class JobSpec(BaseModel):
    """`job.json`. It is written once, when every file is stored."""

    format: Literal[1] = 1
    created: datetime
    files: list[Upload]
    sequence: bool
    options: dict[str, float]


class Attempt(BaseModel):
    """`attempts/N.json`. Whoever creates it runs the job, and rewrites it to show that it is alive."""

    runner: str
    beat: int = 0
    progress: Progress | None = None
    released: bool = False
    """The runner gave the job back, through no fault of the job's."""


class Outcome(BaseModel):
    """`outcome.json`. Only the first to create it counts, so a job has exactly one."""

    state: Ending
    ended: datetime
    attempt: int | None = None
    """Whose result it is."""
    faces: int | None = None
    errors: list[str] = []


class Job(BaseModel):
    id: str
    state: Literal["queued", "running"] | Ending
    created: datetime
    files: list[Upload]
    progress: Progress | None = Field(default=None, description="While it runs.")
    faces: int | None = Field(default=None, description="Once it is done.")
    errors: list[str] = Field(default=[], description="Why it failed, or which of its files did.")
    ended: datetime | None = None
    expires: datetime | None = Field(default=None, description="When it is deleted, with its files.")
