"""Starts the service, on a Ray of its own or on a cluster, and stops it in order."""

import logging
import os
import secrets
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from facesr.core.errors import UnavailableError
from facesr.serve.ray import environment
from facesr.serve.settings import ServiceSettings

_APP = "facesr"
_FINISH_STARTING_S = 5
_OBJECT_STORE_BYTES = 2**29


def run_on_ray(
    settings: ServiceSettings, cluster: str | None, on_start: Callable[[str | None], None]
) -> None:
    """Serve until SIGINT or SIGTERM. `on_start` is told why the service is not ready yet, if it is not."""
    if cluster:
        environment.require_cluster_token()
    else:
        os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
    # Ray may spill faces to its folder, so that is private, and goes with the service.
    with TemporaryDirectory(prefix="facesr-", ignore_cleanup_errors=True) as folder:
        environment.prepare(Path(folder), alone=not cluster)
        if not cluster:
            os.environ["TMPDIR"] = folder
        import ray

        try:
            _on_signals(signal.default_int_handler)
            _start_ray(settings, cluster, folder)
            _serve(settings, bool(cluster), on_start)
        except KeyboardInterrupt:
            pass
        except (RuntimeError, OSError) as error:
            cause = str(error).strip().rpartition("\n")[2]
            raise UnavailableError(f"the service could not start: {cause}") from error
        finally:
            _on_signals(signal.SIG_IGN)
            ray.shutdown(wait_for_processes=True)


def _start_ray(settings: ServiceSettings, cluster: str | None, folder: str) -> None:
    import ray

    if cluster:
        ray.init(cluster, logging_level=logging.ERROR, _node_ip_address=cluster.rpartition(":")[0])
    else:
        ray.init(
            "local",
            num_cpus=max(os.cpu_count() or 1, settings.gateways + settings.detectors + settings.restorers),
            num_gpus=0,
            resources=environment.NO_TPU,
            object_store_memory=_OBJECT_STORE_BYTES,
            include_dashboard=False,
            logging_level=logging.ERROR,
            _temp_dir=folder,
        )
    # Unlike the replicas, this process has no event loop for Serve's router to share.
    os.environ["RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP"] = "1"


def _serve(settings: ServiceSettings, in_cluster: bool, on_start: Callable[[str | None], None]) -> None:
    from ray import serve

    from facesr.serve.gateway import GRACE_S
    from facesr.serve.ray.application import application

    logging.getLogger("ray.serve").addFilter(lambda record: record.levelno >= logging.WARNING)
    gateways, quiet = None, {"log_level": "WARNING"}
    asked_to_stop = False

    def on_signal(*_: object) -> None:
        nonlocal asked_to_stop
        # A gateway takes streams a moment before `serve.run` returns, and they must be drained too.
        if not gateways and not asked_to_stop:
            signal.alarm(_FINISH_STARTING_S)
        asked_to_stop = True

    signal.signal(signal.SIGALRM, signal.default_int_handler)
    _on_signals(on_signal)
    try:
        serve.start(proxy_location="Disabled", logging_config=quiet)
        gateways = serve.run(application(settings), name=_APP, route_prefix=None, logging_config=quiet)
        signal.alarm(0)
        on_start(gateways.fault.remote().result())
        while not asked_to_stop:
            time.sleep(0.1)
    finally:
        if gateways:
            # Serve would stop all three at once, and open tracks still need the restorer.
            with suppress(Exception):
                gateways.broadcast("drain").results(timeout_s=GRACE_S + 5, return_exceptions=True)
        if in_cluster:
            serve.delete(_APP)


def _on_signals(handler: Any) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)
