"""The bounded queue between a stream's connection, on the event loop, and its worker thread."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from facesr.core.errors import FacesrError, StalledError


@dataclass(frozen=True, slots=True)
class Item:
    """A packet or a chunk."""

    data: bytes
    number: int = 0
    pts: int | None = None
    keyframe: bool = False
    arrived_s: float = 0


class PacketQueue:
    """A live stream's queue drops old packets. Any other applies back-pressure while it `is_full`."""

    def __init__(
        self,
        idle_s: float,
        max_lag_s: float | None,
        on_room: Callable[[], object],
        *,
        back_pressure_bytes: int = 2 * 2**20,
        max_live_bytes: int = 16 * 2**20,
        max_items: int = 4096,
    ) -> None:
        """With `max_lag_s`, packets are dropped past that lag, past `max_live_bytes` or past `max_items`.

        Without it, the queue is full at `back_pressure_bytes` or `max_items`, and `on_room` is called
        when an item is taken from a full queue.
        """
        self._max_bytes = max_live_bytes if max_lag_s else back_pressure_bytes
        self._max_items = max_items
        self._idle_s, self._max_lag_s, self._on_room = idle_s, max_lag_s, on_room
        self._items: deque[Item] = deque()
        self._bytes = 0
        self._changed = threading.Condition(threading.Lock())
        self._closed = self._needs_keyframe = False
        self.cut_short: FacesrError | None = None
        """Why the footage ended, if its sender did not end it."""
        self.arrived_s = time.monotonic()
        """The arrival time of the item that was taken last."""
        self.waited_s = 0.0
        """The total time that the reader has spent waiting for items."""

    def __len__(self) -> int:
        return len(self._items)

    @property
    def is_full(self) -> bool:
        return not self._max_lag_s and (self._bytes >= self._max_bytes or len(self) >= self._max_items)

    def put(self, item: Item) -> int:
        """Add an item, and return the number of packets that were dropped."""
        with self._changed:
            if self._closed:
                return 0
            if self._needs_keyframe and not item.keyframe:
                return 1
            self._items.append(item)
            self._bytes += len(item.data)
            before = len(self)
            # Whole GOPs are dropped, so that the decoder's next packet is always a keyframe.
            while self._is_behind():
                self._pop()
                while self._items and not self._items[0].keyframe:
                    self._pop()
            self._needs_keyframe = not self._items
            self._changed.notify()
            return before - len(self)

    def close(self, cause: FacesrError | None = None) -> None:
        """Accept no more items. Those that are queued can still be read."""
        with self._changed:
            if not self._closed:
                self._closed, self.cut_short = True, cause
            self._changed.notify()

    def __iter__(self) -> Iterator[Item]:
        while True:
            with self._changed:
                if not self._items:
                    started = time.perf_counter()
                    if not self._changed.wait_for(lambda: self._items or self._closed, self._idle_s):
                        self._closed = True
                        self.cut_short = StalledError(f"the stream sent nothing for {self._idle_s:g} s")
                    self.waited_s += time.perf_counter() - started
                if not self._items:
                    return
                was_full, item = self.is_full, self._pop()
            if was_full:
                self._on_room()
            self.arrived_s = item.arrived_s
            yield item

    def _pop(self) -> Item:
        item = self._items.popleft()
        self._bytes -= len(item.data)
        return item

    def _is_behind(self) -> bool:
        if not self._max_lag_s or len(self) < 2:
            return False
        lag_s = self._items[-1].arrived_s - self._items[0].arrived_s
        return lag_s > self._max_lag_s or self._bytes > self._max_bytes or len(self) > self._max_items
