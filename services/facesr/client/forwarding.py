"""`facesr stream`: the main job, with the pipeline on a server."""

import logging
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from pathlib import Path
from threading import Event

from facesr.cases.manifest import Manifest
from facesr.client.camera import forwarding
from facesr.client.connection import Client
from facesr.client.feeds import Feed, FileFeed
from facesr.client.result_collector import ResultCollector, SourceState
from facesr.core.errors import FacesrError, InputError, OutputError, UnreachableError
from facesr.core.records import SourceRecord
from facesr.core.settings import Options, Settings
from facesr.video.container import Video
from facesr.video.inputs import Location, find_sources
from facesr.video.rtsp import back_off_s
from facesr.video.sequence import Stills
from facesr.video.source import Progress, Source

_FILES_AT_ONCE = 4


def stream(
    inputs: Location | Iterable[Location],
    out: Location,
    client: Client | None = None,
    options: Options | None = None,
    *,
    roll_s: float | None = None,
    on_progress: Callable[[Progress], None] = lambda _: None,
    stop: Event | None = None,
) -> Manifest:
    """As `facesr.restore`, but every camera is sent at once, and goes on until `stop` is set.

    With `roll_s`, cameras fill a new result folder in `out` that often, and the last manifest is returned.
    """
    sources = find_sources(inputs, Settings())
    if roll_s and (roll_s < 2 or any(source.record.kind != "camera" for source in sources)):
        raise InputError("only cameras can roll to new folders, and at most every 2 s")
    with ResultCollector(Path(out), roll_s, on_progress) as ledger:
        _Sending(client or Client(), options or Options(), ledger, stop or Event()).send_all(sources)
        return ledger.finish()


class _Sending:
    def __init__(self, client: Client, options: Options, ledger: ResultCollector, stop: Event) -> None:
        self._client, self._options, self.ledger, self._stop = client, options, ledger, stop

    def send_all(self, sources: list[Source]) -> None:
        entries = [self.ledger.add(source.record) for source in sources]
        with ThreadPoolExecutor(_FILES_AT_ONCE) as files, ThreadPoolExecutor(len(sources)) as cameras:
            sendings = [
                (cameras if entry.record.kind == "camera" else files).submit(self._send, source, entry)
                for source, entry in zip(sources, entries, strict=True)
            ]
            try:
                for sending in as_completed(sendings):
                    sending.result()
            except BaseException:
                self._stop.set()
                raise

    def _send(self, source: Source, entry: SourceState) -> None:
        if isinstance(source, Video) and isinstance(source.location, str):
            self._send_camera(source.location, entry)
            return
        assert isinstance(source, Stills | Video)
        paths = source.paths if isinstance(source, Stills) else [Path(str(source.location))]
        if self._stop.is_set():
            self.ledger.fail(entry, InputError(f"{entry.record.name}: not read, because the run was stopped"))
        else:
            self._relay(FileFeed(*paths, name=entry.record.name), entry)

    def _relay(self, feed: Feed, entry: SourceState) -> None:
        # A camera is stopped by closing its feed, which lets the server finish its open tracks.
        stop = None if entry.record.kind == "camera" else self._stop
        try:
            with closing(self._client.stream(feed, self._options, stop)) as events:
                for event in events:
                    self.ledger.take(entry, event)
        except OutputError:
            raise
        except FacesrError as error:
            self.ledger.fail(entry, error)

    def _send_camera(self, url: str, entry: SourceState) -> None:
        """Each connection is a source of its own, because the camera's clock starts again."""
        name, log = entry.record.name, logging.getLogger(__name__)
        connections = failures = 0
        last_cause, started_s = "", time.monotonic()
        while True:
            try:
                with forwarding(url, name, connections > 0, self._stop) as forwarder:
                    if connections:
                        entry = self.ledger.add(SourceRecord(name=name, kind="camera"))
                    connections, failures = connections + 1, 0
                    self._relay(forwarder.feed, entry)
                if not entry.error:
                    stopped = "stopped on request" if self._stop.is_set() else None
                    entry.record.ended_early = forwarder.lost or stopped
                if not forwarder.lost:
                    if entry.error:
                        log.warning("%s; %s is not sent again", entry.error, name)
                    return
                cause = f"{name}: {forwarder.lost}"
            except InputError as error:
                cause = str(error)
                # Trying a wrong password again would only get the account locked.
                if not connections and not isinstance(error, UnreachableError):
                    log.warning("%s; it is not tried again", cause)
                    self.ledger.fail(entry, error)
                    return
            if cause != last_cause:
                log.warning("%s; trying again", cause)
            failures, last_cause = failures + 1, cause
            out_of_time = (
                self._options.max_seconds and time.monotonic() - started_s > self._options.max_seconds
            )
            if out_of_time or self._stop.wait(back_off_s(failures)):
                if not connections:
                    self.ledger.fail(entry, InputError(cause))
                return
