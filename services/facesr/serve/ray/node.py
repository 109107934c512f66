"""Runs one node of a Ray cluster, with Ray's token on and its calls to outside addresses off."""

import json
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from facesr.core.errors import SettingsError
from facesr.serve.ray import environment


def run_node(address: str, ray_arguments: Sequence[str]) -> int:
    """Until SIGINT or SIGTERM. `address` is this machine's, as the other nodes reach it."""
    if address in ("127.0.0.1", "localhost", "::1"):
        raise SettingsError(
            f"Ray would swap {address} for a public address; to stay on loopback, use 127.0.0.2"
        )
    environment.require_cluster_token()
    with TemporaryDirectory(prefix="facesr-", ignore_cleanup_errors=True) as folder:
        environment.prepare(Path(folder), alone=False)
        ours = ["--block", f"--node-ip-address={address}", f"--resources={json.dumps(environment.NO_TPU)}"]
        if "--head" in ray_arguments:
            ours += ["--include-dashboard=false", f"--temp-dir={folder}"]
        with subprocess.Popen(
            [sys.executable, "-m", "ray.scripts.scripts", "start", *ours, *ray_arguments]
        ) as ray:
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, lambda *_: ray.terminate())
        return ray.returncode
