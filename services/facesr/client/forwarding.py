"""`facesr stream`: the main job, with the pipeline on a server."""

import logging
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from pathlib import Path
from threading import Event

from facesr.cases.manifest import Manifest
from facesr.client.camera import PacketForwarder
from facesr.client.connection import Client
from facesr.client.feeds import Feed, FileFeed, PacketFeed
from facesr.client.result_collector import ResultCollector, SourceState
from facesr.core.errors import BusyError, FacesrError, InputError, OutputError, StalledError, UnavailableError
from facesr.core.records import SourceRecord
from facesr.core.settings import Options, Settings
from facesr.video.camera_source import CameraSource
from facesr.video.container import Video
from facesr.video.inputs import Location, find_sources
from facesr.video.reconnect import ReconnectPolicy
from facesr.video.rtsp import RtspCamera
from facesr.video.rtsp_connection import RtspConnection
from facesr.video.sequence import Stills
from facesr.video.source import Progress, Source


def stream(
    inputs: Location | Iterable[Location],
    out: Location,
    client: Client | None = None,
    options: Options | None = None,
    *,
    roll_s: float | None = None,
    camera_ca: Location | None = None,
    reconnect: ReconnectPolicy | None = None,
    files_at_once: int = 4,
    on_progress: Callable[[Progress], None] = lambda _: None,
    stop: Event | None = None,
) -> Manifest:
    """Work as `facesr.restore` does, but send all cameras at once, and go on until `stop` is set.

    With `roll_s`, cameras fill a new result folder in `out` that often, and the last manifest is returned.
    `camera_ca` and `reconnect` apply to the cameras.
    """
    sources = find_sources(inputs, Settings(), camera_ca, reconnect)
    if roll_s and (roll_s < 2 or any(source.record.kind != "camera" for source in sources)):
        raise InputError("only cameras can roll to new folders, and at most every 2 s")
    with ResultCollector(Path(out), roll_s, on_progress) as collector:
        sender = _Sender(client or Client(), options or Options(), collector, stop or Event())
        sender.send_all(sources, files_at_once)
        return collector.finish()


class _Sender:
    """Sends each source to the server on a thread of its own, and hands the replies to the collector."""

    def __init__(self, client: Client, options: Options, collector: ResultCollector, stop: Event) -> None:
        self._client, self._options, self._collector, self._stop = client, options, collector, stop

    def send_all(self, sources: list[Source], files_at_once: int) -> None:
        states = [self._collector.add(source.record) for source in sources]
        with ThreadPoolExecutor(files_at_once) as files, ThreadPoolExecutor(len(sources)) as cameras:
            futures = [
                cameras.submit(self._send_camera, source.camera, state)
                if isinstance(source, CameraSource)
                else files.submit(self._send_file, source, state)
                for source, state in zip(sources, states, strict=True)
            ]
            try:
                for future in as_completed(futures):
                    future.result()
            except BaseException:
                self._stop.set()
                raise

    def _send_file(self, source: Source, state: SourceState) -> None:
        assert isinstance(source, Stills | Video)
        name = state.record.name
        paths = source.paths if isinstance(source, Stills) else [Path(str(source.location))]
        if self._stop.is_set():
            self._collector.fail(state, InputError(f"{name}: not read, because the run was stopped"))
        elif error := self._relay(FileFeed(*paths, name=name), state):
            self._collector.fail(state, error)

    def _send_camera(self, camera: RtspCamera, state: SourceState) -> None:
        """Record each connection as a source of its own, because the camera's clock starts again."""
        name, limit_s = state.record.name, self._options.time_limit_s
        connections = camera.connections(self._stop.wait, limit_s, persistent=True)
        try:
            with closing(connections):
                for count, connection in enumerate(connections):
                    if count:
                        state = self._collector.add(SourceRecord(name=name, kind="camera"))
                    # The server applies the time limit exactly. This later one is for when it is away.
                    forwarder = PacketForwarder(
                        connection,
                        name,
                        reconnected=count > 0,
                        time_limit_s=limit_s + camera.policy.timeout_s,
                    )
                    self._send_connection(connection, forwarder, state)
        except InputError as error:
            self._collector.fail(state, error)
        if state.error and not self._stop.is_set():
            logging.getLogger(__name__).warning("%s; %s is not tried again", state.error, name)

    def _send_connection(
        self, connection: RtspConnection, forwarder: PacketForwarder, state: SourceState
    ) -> None:
        with forwarder:
            error = self._relay(forwarder.feed, state)
        if not error:
            stopped = "stopped on request" if self._stop.is_set() else None
            state.record.ended_early = connection.drop_cause or stopped
        elif isinstance(error, UnavailableError | BusyError | StalledError):
            self._record_loss(forwarder.feed, state, error)
        else:
            self._collector.fail(state, error)

    def _relay(self, feed: Feed, state: SourceState) -> FacesrError | None:
        """Send a feed to its end, and return the error that cut it short, if there was one."""
        try:
            with closing(self._client.stream(feed, self._options, self._stop)) as events:
                for event in events:
                    self._collector.take(state, event)
        except OutputError:
            raise
        except FacesrError as error:
            return error
        return None

    def _record_loss(self, feed: PacketFeed, state: SourceState, cause: FacesrError) -> None:
        """Put on record the video that was still waiting when the server had to be given up."""
        record, lost = state.record, feed.unacknowledged()
        end = "its end" if lost.end_s is None else f"{lost.end_s:.1f} s"
        record.dropped_packets = max(feed.packet_count - record.frames, record.dropped_packets)
        loss = f"the video from {lost.start_s:.1f} s to {end} ({lost.packets} packets) was not searched"
        message = f"{record.name}: {loss}, because the server was away ({cause})"
        self._collector.fail(state, UnavailableError(message))
