"""The HTTP server. It runs inside the gateway, because Serve's proxy would hold an upload in memory."""

import asyncio
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI

from facesr.serve.settings import ServiceSettings


def listen(host: str, port: int, shared: bool) -> socket.socket:
    """Open a listening socket. If it is `shared`, the kernel spreads connections over the gateways."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family, reuse_port=shared)
    # Connections inherit this. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class _Embedded(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield


class HttpServer:
    def __init__(self, app: FastAPI, settings: ServiceSettings) -> None:
        self._socket = listen(settings.host, settings.http_port, shared=True)
        config = uvicorn.Config(
            app,
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="warning",
            access_log=False,
            server_header=False,
            ssl_certfile=settings.tls_cert,
            ssl_keyfile=settings.tls_key,
        )
        self._server = _Embedded(config)

    async def start(self) -> None:
        self._serving = asyncio.create_task(self._server.serve([self._socket]))

    async def stop(self, grace_s: int) -> None:
        self._server.config.timeout_graceful_shutdown = grace_s
        self._server.should_exit = True
        await self._serving
