"""Runs one node of a Ray cluster, with Ray's token on and its calls to outside addresses off."""

import json
import subprocess
import sys
from collections.abc import Sequence

from facesr.core.errors import SettingsError
from facesr.serve.ray import environment
from facesr.serve.ray.signals import on_stop_signals


def run_node(address: str, ray_arguments: Sequence[str]) -> int:
    """Run the node until it is signalled to stop, and return its exit status.

    `address` is this machine's, as the other nodes reach it.
    """
    if address in ("127.0.0.1", "localhost", "::1"):
        raise SettingsError(
            f"Ray would swap {address} for a public address; to stay on loopback, use 127.0.0.2"
        )
    environment.require_cluster_token()
    with environment.prepared(single_machine=False) as ray_folder:
        ours = ["--block", f"--node-ip-address={address}", f"--temp-dir={ray_folder}"]
        ours.append(f"--resources={json.dumps(environment.NO_TPU)}")
        if "--head" in ray_arguments:
            ours.append("--include-dashboard=false")
        with subprocess.Popen(
            [sys.executable, "-m", "ray.scripts.scripts", "start", *ours, *ray_arguments]
        ) as ray:
            on_stop_signals(lambda *_: ray.terminate())
        return ray.returncode
