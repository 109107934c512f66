"""Ray's driver process: it starts the service on its own Ray or on a cluster, and stops it in order."""

import logging
import os
import secrets
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from facesr.core.errors import FacesrError, UnavailableError
from facesr.serve.ray import environment
from facesr.serve.ray.signals import on_stop_signals
from facesr.serve.settings import ServiceSettings

_APPLICATION = "facesr"
_ADVICE = "the machine may be overloaded or short of memory, so stop other work and try again"


class _StartTimedOut(BaseException):
    """Like `KeyboardInterrupt`, this passes through Ray's retry loops, which catch every `Exception`."""


def run_on_ray(
    settings: ServiceSettings, cluster: str | None, on_start: Callable[[str | None], None]
) -> None:
    """Serve until a stop signal comes. If Ray does not start, raise `UnavailableError` with advice."""
    if cluster:
        environment.require_cluster_token()
    else:
        os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
        # Serve would blame our constructors for a slow machine. The start has a time limit of its own.
        os.environ.setdefault("RAY_SERVE_SLOW_STARTUP_WARNING_S", str(2 * settings.start_timeout_s))
    on_stop_signals(signal.default_int_handler)
    with suppress(KeyboardInterrupt), environment.prepared(single_machine=not cluster) as ray_folder:
        import ray

        try:
            with _start_errors_explained(settings, cluster):
                _set_alarm(settings.start_timeout_s, _StartTimedOut)
                _start_ray(settings, cluster, ray_folder)
                _serve(settings, bool(cluster), on_start)
        finally:
            signal.alarm(0)
            on_stop_signals(signal.SIG_IGN)
            with _no_process_left():
                ray.shutdown(wait_for_processes=True)


@contextmanager
def _start_errors_explained(settings: ServiceSettings, cluster: str | None) -> Iterator[None]:
    advice = f"check that {cluster} is a running head with room for the replicas" if cluster else _ADVICE
    try:
        yield
    except _StartTimedOut:
        limit_s = settings.start_timeout_s
        raise UnavailableError(
            f"Ray did not start within {limit_s} s; {advice}, or raise FACESR_START_TIMEOUT_S"
        ) from None
    except FacesrError:
        raise
    # Ray reports some of its own time limits as a bare `Exception`.
    except Exception as error:
        if isinstance(error, TimeoutError) or "timed out" in str(error).lower():
            raise UnavailableError(f"Ray did not start in time; {advice}") from error
        cause = str(error).strip().rpartition("\n")[2].rstrip(".") or type(error).__name__
        raise UnavailableError(f"the service could not start: {cause}; {advice}") from error


def _start_ray(
    settings: ServiceSettings, cluster: str | None, folder: Path, *, object_store_bytes: int = 2**29
) -> None:
    """Start Ray, or join a cluster. Calls bypass the object store, so a small one is enough."""
    import ray

    if cluster:
        ray.init(cluster, logging_level=logging.ERROR, _node_ip_address=cluster.rpartition(":")[0])
    else:
        ray.init(
            "local",
            num_cpus=max(os.cpu_count() or 1, settings.gateways + settings.detectors + settings.restorers),
            num_gpus=0,
            resources=environment.NO_TPU,
            object_store_memory=object_store_bytes,
            include_dashboard=False,
            logging_level=logging.CRITICAL,
            _temp_dir=str(folder),
        )
    # Unlike the replicas, this process has no event loop for Serve's router to share.
    os.environ["RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP"] = "1"


@contextmanager
def _no_process_left() -> Iterator[None]:
    """Afterwards, kill what this process had started. The agents of a raylet that hung would outlive it."""
    started = psutil.Process().children(recursive=True)
    yield
    for process in started:
        with suppress(psutil.Error):
            process.kill()


def _serve(
    settings: ServiceSettings,
    in_cluster: bool,
    on_start: Callable[[str | None], None],
    *,
    finish_starting_s: int = 5,
) -> None:
    """Deploy the application, wait for a stop signal, and drain the gateways.

    A gateway takes streams a moment before `serve.run` returns, and those must be drained too. So a
    signal that comes during the start gives it `finish_starting_s` to finish.
    """
    from ray import serve

    from facesr.serve.ray.application import application

    logging.getLogger("ray.serve").addFilter(lambda record: record.levelno >= logging.ERROR)
    gateways, quiet = None, {"log_level": "WARNING"}
    asked_to_stop = False

    def on_signal(*_: object) -> None:
        nonlocal asked_to_stop
        if not gateways and not asked_to_stop:
            _set_alarm(finish_starting_s, KeyboardInterrupt)
        asked_to_stop = True

    on_stop_signals(on_signal)
    try:
        serve.start(proxy_location="Disabled", logging_config=quiet)
        gateways = serve.run(
            application(settings), name=_APPLICATION, route_prefix=None, logging_config=quiet
        )
        signal.alarm(0)
        on_start(gateways.check_readiness.remote().result())
        while not asked_to_stop:
            time.sleep(0.1)
    finally:
        if gateways:
            # Serve would stop all three deployments at once, and open tracks still need the restorer.
            with suppress(Exception):
                gateways.broadcast("drain").results(timeout_s=settings.shutdown_s, return_exceptions=True)
        if in_cluster:
            serve.delete(_APPLICATION)


def _set_alarm(after_s: int, error: type[BaseException]) -> None:
    """Raise the error in the main thread after this time, in place of any earlier alarm."""

    def interrupt(*_: object) -> None:
        raise error

    signal.signal(signal.SIGALRM, interrupt)
    signal.alarm(after_s)
