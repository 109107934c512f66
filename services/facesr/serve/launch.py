"""Checks the settings, and then starts the service."""

import os
import ssl
from collections.abc import Callable
from contextlib import nullcontext

from facesr.client.local_token import announcing
from facesr.core.errors import SettingsError
from facesr.pipeline.engine import LocalEngine
from facesr.serve.http.server import listen
from facesr.serve.jobs.store import Store
from facesr.serve.ray.driver import run_on_ray
from facesr.serve.settings import ServiceSettings


def run_service(
    settings: ServiceSettings, cluster: str | None, on_start: Callable[[str | None], None]
) -> None:
    """Serve until a stop signal comes. `on_start` is told why the service is not ready, if it is not."""
    settings = _checked(settings, on_this_machine=not cluster)
    with announcing(settings.host, settings.grpc_port) if settings.local_token else nullcontext():
        run_on_ray(settings, cluster, on_start)


def _checked(settings: ServiceSettings, on_this_machine: bool) -> ServiceSettings:
    """Fail now on what would otherwise fail in a replica, half a minute later and less clearly."""
    store = Store(settings.store)
    store.check()
    LocalEngine(settings.pipeline)
    if settings.tls_cert:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(settings.tls_cert, settings.tls_key, "")
        except ssl.SSLError:
            raise SettingsError("the TLS certificate and key must be a PEM pair, with no password") from None
    if settings.http_port == settings.grpc_port:
        raise SettingsError("HTTP and gRPC need a port each")
    # Gateways share their ports, so they would not notice another server on them.
    for port in (settings.http_port, settings.grpc_port) if on_this_machine else ():
        try:
            listen(settings.host, port, shared=False).close()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
            raise SettingsError(f"cannot listen on {settings.address(port)}: {cause}") from None
    return settings.model_copy(update={"store": store.url})
