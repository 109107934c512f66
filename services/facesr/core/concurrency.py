"""Shares work between the processor's cores. The decoder, the models and OpenCV all let go of the GIL."""

import ctypes
import os
import platform
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait

from facesr.core.errors import InputError

_M_ARENA_MAX = -8


def worker_count(limit: int = 4) -> int:
    """Return one worker a core, up to the limit. Each takes memory, and more would wait for the GIL."""
    return min(os.process_cpu_count() or 1, limit)


def share_one_heap() -> None:
    """Make all threads allocate from one heap. Call this only in a process of our own.

    By default glibc gives each thread a heap, and what one thread frees, another cannot use.
    """
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def bounded_map[Item, Result](
    pool: Executor, work: Callable[[Item], Result], items: Iterable[Item], ahead: int
) -> Generator[Result]:
    """Map in order, at most `ahead` items early. Closing the generator leaves no work running."""
    waiting: deque[Future[Result]] = deque()
    try:
        for item in items:
            waiting.append(pool.submit(work, item))
            while waiting and (len(waiting) > ahead or waiting[0].done()):
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        wait([future for future in waiting if not future.cancel()])


def on_every_core[Item, Result](work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Map in order, with a thread for each core."""
    with ThreadPoolExecutor(worker_count()) as pool:
        yield from bounded_map(pool, work, items, 2 * worker_count())


def each_or_error[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result | InputError]:
    """Map on every core, in order. An item that cannot be read gives its error, and stops no other."""

    def tried(item: Item) -> Result | InputError:
        try:
            return work(item)
        except InputError as error:
            return error

    return on_every_core(tried, items)


def prefetch[Item](items: Iterator[Item], ahead: int) -> Generator[Item]:
    """Yield the items, and make the next ones on another thread meanwhile."""
    with ThreadPoolExecutor(1) as maker:
        waiting = deque(maker.submit(next, items, None) for _ in range(ahead))
        while (item := waiting.popleft().result()) is not None:
            waiting.append(maker.submit(next, items, None))
            yield item
