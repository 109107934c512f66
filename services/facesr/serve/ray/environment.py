"""The environment that Ray must start in. Ray reads it on import, so this module does not import Ray."""

import os
import site
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from facesr.core.errors import SettingsError
from facesr.serve.scratch import scratch_folder

REQUIRED = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    # Ray runs whatever it is sent, and other users of the machine can reach its ports.
    "RAY_AUTH_MODE": "token",
}
TUNED = {
    # With a replica's work on one event loop, a call needs no change of thread.
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",
    "RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP": "0",
    # Regions go straight to a replica, not through the object store. A region may be a whole 8K frame.
    "RAY_SERVE_USE_GRPC_BY_DEFAULT": "1",
    "RAY_SERVE_REPLICA_GRPC_MAX_MESSAGE_LENGTH": str(2**29),
    "RAY_SERVE_FREEZE_GC_ON_STARTUP": "1",
    "RAY_SERVE_CONTROL_LOOP_INTERVAL_S": "0.5",
    "RAY_SERVE_METRICS_EXPORT_INTERVAL_MS": "5000",
    "RAY_task_events_report_interval_ms": "0",
    "RAY_enable_timeline": "0",
    "RAY_prestart_worker_first_driver": "0",
    "RAY_enable_worker_prestart": "0",
    "PYTHONWARNINGS": "ignore::DeprecationWarning",
    # Each camera has a thread, and glibc would give each thread an arena that only grows.
    "MALLOC_ARENA_MAX": "2",
}
NO_TPU = {"TPU": 0.0}
"""Given as Ray's resources, this keeps Ray from asking for TPU metadata."""

_MAX_SOCKET_PATH = 107
_LONGEST_SOCKET = "/facesr-XXXXXXXX/ray/session_2027-01-01_00-00-00_000000_4194304/sockets/plasma_store"


@contextmanager
def prepared(single_machine: bool) -> Iterator[Path]:
    """Set this process up to start Ray privately and with nothing reported, and yield Ray's folder.

    Ray makes its folder writable by all and may spill faces to it, so it lies inside a private one.
    """
    os.umask(0o077)
    with ExitStack() as stack:
        scratch = short_scratch = stack.enter_context(scratch_folder())
        if len(os.fsencode(scratch.parent)) + len(_LONGEST_SOCKET) > _MAX_SOCKET_PATH:
            short_scratch = stack.enter_context(scratch_folder(Path("/tmp")))
        home = scratch / "home"
        home.mkdir()
        # Even with usage reports off, Ray probes cloud metadata addresses unless it finds this file.
        (home / "ray_bootstrap_config.yaml").write_text("{}")
        (home / ".aws").symlink_to(Path.home() / ".aws")
        os.environ.update(REQUIRED, PYTHONUSERBASE=site.getuserbase(), HOME=str(home), TMPDIR=str(scratch))
        for name, value in TUNED.items():
            os.environ.setdefault(name, value)
        if single_machine:
            # Otherwise Ray finds its address by way of a public DNS server, and listens on that address.
            os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        yield short_scratch / "ray"


def require_cluster_token() -> None:
    if not (os.environ.get("RAY_AUTH_TOKEN") or os.environ.get("RAY_AUTH_TOKEN_PATH")):
        raise SettingsError("set RAY_AUTH_TOKEN, to the same secret on every node of the cluster")
