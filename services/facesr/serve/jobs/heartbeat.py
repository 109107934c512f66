"""A running job's heartbeat, which shows other gateways that its runner is alive."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

from facesr.core.errors import UnavailableError
from facesr.serve.jobs.records import Attempt
from facesr.serve.jobs.repository import StoredJob


@contextmanager
def heartbeat(job: StoredJob, number: int, attempt: Attempt, interval_s: float) -> Iterator[None]:
    """Rewrite the attempt's record at this interval, on a thread that no other work can hold up."""
    stop = Event()

    def beat() -> None:
        while not stop.wait(interval_s):
            attempt.beat += 1
            with suppress(UnavailableError):
                job.renew(number, attempt)

    thread = Thread(target=beat, name="heartbeat", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
