"""Ends a streaming call when the run is stopped, even if the server hangs."""

import time
from collections.abc import Iterator
from threading import Event, Thread
from typing import Any

import grpc

from facesr.client.feeds import Feed
from facesr.core.errors import StalledError
from facesr.v1 import faces_pb2 as pb


class StopWatcher:
    """Once `stop` is set, closes the feed, and cancels the call if it is silent for `drain_timeout_s`."""

    def __init__(self, stop: Event, feed: Feed, call: Any, drain_timeout_s: float) -> None:
        self._stop, self._feed, self._call, self._drain_timeout_s = stop, feed, call, drain_timeout_s
        self._call_ended = Event()
        self._waiting_since: float | None = None
        self._cancelled = False

    def replies(self) -> Iterator[pb.StreamCameraResponse]:
        """Yield the call's replies. Raise `StalledError` if it had to be cancelled."""
        self._waiting_since = time.monotonic()
        Thread(target=self._watch, daemon=True).start()
        try:
            for reply in self._call:
                self._waiting_since = None
                yield reply
                self._waiting_since = time.monotonic()
        except grpc.RpcError:
            if self._cancelled:
                raise StalledError(f"the server was silent for {self._drain_timeout_s:g} s") from None
            raise
        finally:
            self._call_ended.set()

    def _watch(self, poll_s: float = 0.25) -> None:
        # A thread cannot wait for two events at once, so this polls.
        while not self._stop.wait(poll_s):
            if self._call_ended.is_set():
                return
        self._feed.close()
        stopped_at = time.monotonic()
        while not self._call_ended.wait(poll_s):
            since = self._waiting_since
            if since is not None and time.monotonic() - max(since, stopped_at) >= self._drain_timeout_s:
                self._cancelled = True
                self._call.cancel()
                return
