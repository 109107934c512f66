"""Shares work between the processor's cores. The decoder, the models and OpenCV all let go of the GIL."""

import ctypes
import os
import platform
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from typing import TypeVar

from facesr.errors import InputError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_M_ARENA_MAX = -8
_MOST_LANES = 4
"""Each takes memory, and more would wait for the GIL."""


def lane_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_LANES)


def share_one_heap() -> None:
    """For a process of our own. glibc gives each thread a heap, and what one frees, another cannot use."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def in_order(
    pool: Executor, work: Callable[[_Item], _Result], items: Iterable[_Item], ahead: int
) -> Generator[_Result, None, None]:
    """As `pool.map`, but it takes only so many items ahead, and leaves no work running when it is closed."""
    waiting: deque[Future[_Result]] = deque()
    try:
        for item in items:
            waiting.append(pool.submit(work, item))
            while waiting and (len(waiting) > ahead or waiting[0].done()):
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        wait([future for future in waiting if not future.cancel()])


def on_every_core(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """In order."""
    with ThreadPoolExecutor(lane_count()) as pool:
        yield from in_order(pool, work, items, 2 * lane_count())


def each_or_error(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result | InputError]:
    """On every core, in order. An item that cannot be read gives its error, and stops no other."""

    def tried(item: _Item) -> _Result | InputError:
        try:
            return work(item)
        except InputError as error:
            return error

    return on_every_core(tried, items)


def in_advance(items: Iterator[_Item], ahead: int) -> Generator[_Item, None, None]:
    """The items, made on another thread while the last ones are used."""
    with ThreadPoolExecutor(1) as maker:
        waiting = deque(maker.submit(next, items, None) for _ in range(ahead))
        while (item := waiting.popleft().result()) is not None:
            waiting.append(maker.submit(next, items, None))
            yield item
