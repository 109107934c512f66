"""Cameras behind a real RTSP server on loopback, and the faults that they can be made to show."""

import datetime
import ipaddress
import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, cycle, islice

import av
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from loadtest.processes import free_port, running, wait_for

PASSWORD = "p@ss#word"


class Camera:
    """Publishes a clip in a loop, at its own pace."""

    def __init__(self, server, path, clip, password=PASSWORD, query=""):
        """A reader must log in with `password`, or else give exactly `query`."""
        self.address, self.password, self.query = f"127.0.0.1:{server.port}/{path}", password, query
        self.name = f"rtsp://{self.address}"
        self.url = f"rtsp://viewer:{password}@{self.address}"
        self.secure_url = f"rtsps://viewer:{password}@127.0.0.1:{server.tls_port}/{path}"
        self.logins = []
        """Each password that a reader has sent."""
        self.sends = "all"
        """May be changed at any time to "nothing" or "no key frames". The session stays open."""
        self.published = 0
        self._server, self._path, self._clip, self._publisher = server, path, clip, None

    @property
    def has_had_a_reader(self):
        return f"is reading from path '{self._path}'" in self._server.log.read_text()

    def start(self):
        started, self._stop = threading.Event(), threading.Event()
        self._publisher = threading.Thread(target=self._publish, args=(started,))
        self._publisher.start()
        assert started.wait(20)

    def drop(self):
        if self._publisher:
            self._stop.set()
            self._publisher.join()

    def _publish(self, started):
        """Loop the clip for two minutes at most."""
        with (
            av.open(self._clip) as source,
            suppress(av.FFmpegError),
            av.open(self.name, "w", format="rtsp", options={"rtsp_transport": "tcp"}) as sink,
        ):
            stream = sink.add_stream_from_template(source.streams[0])
            time_base = source.streams[0].time_base
            packets = [(bytes(p), p.is_keyframe, p.pts - p.dts, p.duration) for p in source.demux() if p.size]
            dts = 0
            for index, (data, is_keyframe, delay, duration) in enumerate(islice(cycle(packets), 3000)):
                if self._stop.wait(0.04):
                    return
                packet = av.Packet(data)
                packet.stream, packet.time_base, packet.is_keyframe = stream, time_base, is_keyframe
                packet.dts, packet.pts, dts = dts, dts + delay, dts + duration
                # mediamtx passes nothing on until it has seen one key frame.
                if not self.published or self.sends == "all" or (self.sends != "nothing" and not is_keyframe):
                    sink.mux(packet)
                    self.published += 1
                # A reader that came at once could still catch the first key frame.
                if index == 5:
                    started.set()


class RtspServer:
    def __init__(self, log):
        self.log = log
        self.port, self.tls_port = free_port(), free_port()
        self._cameras, self._numbers = {}, count(1)

    @contextmanager
    def camera(self, clip, sends="all", **login):
        path = f"door{next(self._numbers)}"
        self._cameras[path] = camera = Camera(self, path, clip, **login)
        camera.sends = sends
        camera.start()
        try:
            yield camera
        finally:
            camera.drop()

    def admits(self, request):
        """Answer one of mediamtx's authentication requests."""
        camera = self._cameras.get(request["path"])
        if request["action"] == "publish" or not camera:
            return True
        if request["password"]:
            camera.logins.append(request["password"])
        if camera.query:
            return request["query"] == camera.query
        return (request["user"], request["password"]) == ("viewer", camera.password)


@contextmanager
def rtsp_server(mediamtx, folder, certificate=None):
    """Run mediamtx. With a `Certificate`, it serves rtsps:// too."""
    log = folder / "mediamtx.log"
    server = RtspServer(log)

    class Authentication(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response_only(200 if server.admits(request) else 401)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Authentication) as http:
        config = {
            "rtspAddress": f"127.0.0.1:{server.port}",
            "rtspTransports": ["tcp"],
            **dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False),
            "readTimeout": "2m",
            "authMethod": "http",
            "authHTTPAddress": f"http://127.0.0.1:{http.server_port}/",
            "paths": {"all_others": {}},
        }
        if certificate:
            config |= {
                "rtspEncryption": "optional",
                "rtspsAddress": f"127.0.0.1:{server.tls_port}",
                "rtspServerCert": str(certificate.path),
                "rtspServerKey": str(certificate.key_path),
            }
        (folder / "mediamtx.yml").write_text(json.dumps(config))
        threading.Thread(target=http.serve_forever, args=(0.05,)).start()
        try:
            with running([mediamtx, "mediamtx.yml"], log):
                last_port = server.tls_port if certificate else server.port
                wait_for(lambda: f"127.0.0.1:{last_port}" in log.read_text(), "mediamtx")
                yield server
        finally:
            http.shutdown()


class Certificate:
    """A PEM certificate and its key. It is self-signed unless it has an `issuer`."""

    def __init__(self, path, name, *, address=None, issuer=None, is_authority=False):
        self.path, self.key_path = path, path.with_suffix(".key")
        self.key = ec.generate_private_key(ec.SECP256R1())
        self.subject, issuer = x509.Name.from_rfc4514_string(f"CN={name}"), issuer or self
        now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
        builder = x509.CertificateBuilder(
            issuer.subject,
            self.subject,
            self.key.public_key(),
            x509.random_serial_number(),
            now - day,
            now + day,
        ).add_extension(x509.BasicConstraints(is_authority, None), True)
        if address:
            names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))])
            builder = builder.add_extension(names, False)
        pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
        path.write_bytes(builder.sign(issuer.key, hashes.SHA256()).public_bytes(pem))
        self.key_path.write_bytes(self.key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain))
