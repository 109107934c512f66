"""A camera behind a real RTSP server on loopback."""

import json
import threading
from contextlib import contextmanager, suppress

import av

from loadtest.processes import free_port, running, wait_for

PASSWORD = "p@ss#word"


class Camera:
    def __init__(self, clip, port):
        self.url = f"rtsp://viewer:{PASSWORD}@127.0.0.1:{port}/door"
        self._clip, self._target = clip, f"rtsp://127.0.0.1:{port}/door"

    def start(self):
        started, self._stop = threading.Event(), threading.Event()
        self._publisher = threading.Thread(target=self._publish, args=(started,))
        self._publisher.start()
        assert started.wait(20)

    def drop(self):
        self._stop.set()
        self._publisher.join()

    def _publish(self, started):
        """Loop the video at its own pace, for two minutes at most."""
        options = {"rtsp_transport": "tcp"}
        with (
            av.open(self._clip) as source,
            av.open(self._target, "w", format="rtsp", options=options) as sink,
        ):
            video = source.streams.video[0]
            stream = sink.add_stream_from_template(video)
            packets = [(bytes(p), p.is_keyframe) for p in source.demux(video) if p.size]
            with suppress(av.FFmpegError):
                for index in range(3000):
                    if self._stop.wait(0.04):
                        return
                    data, is_keyframe = packets[index % len(packets)]
                    packet = av.Packet(data)
                    packet.stream, packet.time_base, packet.is_keyframe = (
                        stream,
                        1 / video.base_rate,
                        is_keyframe,
                    )
                    packet.pts = packet.dts = index
                    sink.mux(packet)
                    started.set()


@contextmanager
def rtsp_camera(mediamtx, clip):
    port, log = free_port(), clip.with_name("mediamtx.log")
    config = {
        "rtspAddress": f"127.0.0.1:{port}",
        "rtspTransports": ["tcp"],
        **dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False),
        "authInternalUsers": [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {"user": "viewer", "pass": PASSWORD, "permissions": [{"action": "read"}]},
        ],
        "paths": {"door": {}},
    }
    clip.with_name("mediamtx.yml").write_text(json.dumps(config))
    with running([mediamtx, "mediamtx.yml"], log):
        wait_for(lambda: f"127.0.0.1:{port}" in log.read_text(), "mediamtx")
        camera = Camera(clip, port)
        camera.start()
        try:
            yield camera
        finally:
            camera.drop()
