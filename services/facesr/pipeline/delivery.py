"""Has faces made while the search goes on, and hands every event to the sink in order."""

from concurrent.futures import Future
from queue import Queue
from threading import Semaphore, Thread
from typing import Self

from facesr.core.bursts import Burst, TrackResult
from facesr.core.records import Face
from facesr.core.settings import Settings
from facesr.pipeline.engine import Engine
from facesr.pipeline.events import Sink, SinkEvent
from facesr.pipeline.merger import MergedEvent
from facesr.restoration.faces import brought_up_to_date

type _Pending = SinkEvent | tuple[TrackResult, Future[Face]]


class Delivery:
    """A context that, however the search ends, delivers what was found before it closes."""

    def __init__(
        self, sink: Sink, engine: Engine, settings: Settings, max_faces: int, max_events: int = 512
    ) -> None:
        """`put` waits while so many faces, or so many events of any kind, are undelivered."""
        self._sink, self._engine, self._settings = sink, engine, settings
        self._queue: Queue[_Pending | None] = Queue(max_events)
        self._face_slots = Semaphore(max_faces)
        self._provisional: dict[int, tuple[Burst, Future[Face]]] = {}
        self._error: BaseException | None = None
        self._thread = Thread(target=self._deliver_all, name="delivery")

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._queue.put(None)
        self._thread.join()
        if self._error:
            raise self._error

    def put(self, event: MergedEvent) -> None:
        """Raises what the sink or the restorer raised for an earlier event."""
        if self._error:
            raise self._error
        self._queue.put((event, self._start_face(event)) if isinstance(event, TrackResult) else event)

    def _start_face(self, result: TrackResult) -> Future[Face]:
        self._face_slots.acquire()
        burst, face = self._provisional.pop(result.face_id, (None, None))
        if not face or burst is not result.burst:
            face = self._engine.start_face(result, self._settings)
        if not result.final:
            self._provisional[result.face_id] = result.burst, face
        return face

    def _deliver_all(self) -> None:
        while (pending := self._queue.get()) is not None:
            try:
                # Nothing follows a failure, or a checkpoint would vouch for a face that is missing.
                if not self._error:
                    self._sink.take(_finished(pending))
            except BaseException as error:
                self._error = error
            if isinstance(pending, tuple):
                self._face_slots.release()


def _finished(pending: _Pending) -> SinkEvent:
    if isinstance(pending, tuple):
        result, face = pending
        return brought_up_to_date(face.result(), result)
    return pending
