"""The gRPC server. It runs inside the gateway, because Serve's proxy has no TLS and no back-pressure."""

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from facesr.serve.context import Context
from facesr.serve.grpc.service import FaceService
from facesr.v1 import faces_pb2, faces_pb2_grpc, wire

_SERVICE = faces_pb2.DESCRIPTOR.services_by_name["FaceService"].full_name
_OPTIONS = {
    "grpc.so_reuseport": 1,
    "grpc.max_receive_message_length": wire.MAX_MESSAGE_BYTES,
    # A fixed window bounds what a waiting stream holds. Probing would grow it to hundreds of MB.
    "grpc.http2.bdp_probe": 0,
    "grpc.http2.lookahead_bytes": 2**20,
    "grpc.keepalive_time_ms": 20_000,
    "grpc.keepalive_timeout_ms": 10_000,
    "grpc.keepalive_permit_without_calls": 1,
    "grpc.http2.min_ping_interval_without_data_ms": 5000,
}


class GrpcServer:
    def __init__(self, context: Context) -> None:
        settings = context.settings
        self._server = grpc.aio.server(options=list(_OPTIONS.items()))
        self.service, self._health = FaceService(context), health.aio.HealthServicer()
        faces_pb2_grpc.add_FaceServiceServicer_to_server(self.service, self._server)  # type: ignore[no-untyped-call]
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        names = (_SERVICE, health.SERVICE_NAME, reflection.SERVICE_NAME)
        reflection.enable_server_reflection(names, self._server)
        address = settings.address(settings.grpc_port)
        if settings.tls_key and settings.tls_cert:
            pair = settings.tls_key.read_bytes(), settings.tls_cert.read_bytes()
            self._server.add_secure_port(address, grpc.ssl_server_credentials([pair]))
        else:
            self._server.add_insecure_port(address)

    async def start(self) -> None:
        await self._server.start()

    async def set_ready(self, ready: bool) -> None:
        states = health_pb2.HealthCheckResponse
        for name in ("", _SERVICE):
            await self._health.set(name, states.SERVING if ready else states.NOT_SERVING)

    async def stop(self, grace_s: float) -> None:
        await self._health.enter_graceful_shutdown()
        self.service.end_streams()
        await self._server.stop(grace_s)
