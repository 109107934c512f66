"""`facesr serve` as a test sees it: its addresses, its metrics and its processes."""

import os
import re
import secrets
import ssl
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

from facesr.client import Client
from loadtest.processes import FACESR, family, free_port, kill_all, running, wait_for


@dataclass
class Service:
    process: psutil.Popen
    nodes: list[psutil.Popen]
    log: Path
    http: httpx.Client
    grpc: str
    token: str
    certificate: Path | None

    def client(self, **values: Any) -> Client:
        return Client(self.grpc, **{"token": self.token, "tls": self.certificate or False, **values})

    @property
    def authorization(self) -> str:
        return f"Bearer {self.token}"

    def sign_in_link(self) -> str:
        """Return the link that a service with no configured tokens prints."""
        link = re.compile(rf"{re.escape(str(self.http.base_url))}/\?token=\S+(?=\n)")
        return str(wait_for(lambda: link.findall(self.log.read_text()), "the sign-in link")[-1])

    def readiness(self) -> str:
        try:
            return str(self.http.get("/readyz").json()["detail"])
        except httpx.TransportError:
            if self.process.poll() is not None:
                raise RuntimeError(f"the service has exited:\n{self.log.read_text()}") from None
            return "no answer"

    def wait_until_ready(self) -> None:
        wait_for(lambda: self.readiness() == "ready", "the service", 300)

    def metric(self, name: str, **labels: str) -> float:
        """Return the metric's sum over the gateways."""
        families = text_string_to_metric_families(self.http.get("/metrics").raise_for_status().text)
        samples = (sample for each in families for sample in each.samples if sample.name == f"facesr_{name}")
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def processes(self) -> list[psutil.Process]:
        return [each for root in (self.process, *self.nodes) for each in family(root)]

    def replicas(self, deployment: str) -> list[psutil.Process]:
        found = []
        for process in self.processes():
            with suppress(psutil.Error):
                if f"facesr:{deployment}" in " ".join(process.cmdline()):
                    found.append(process)
        return found

    def kill(self, deployment: str) -> None:
        kill_all(wait_for(lambda: self.replicas(deployment), f"a {deployment}")[:1])

    def cpu_s(self) -> float:
        return self._total(lambda process: sum(process.cpu_times()[:4]))

    def memory_mb(self) -> float:
        """Return the proportional set size, in which shared pages count once."""
        return self._total(lambda process: process.memory_full_info().pss / 10**6)

    def _total(self, measure: Callable[[psutil.Process], float]) -> float:
        total = 0.0
        for process in self.processes():
            with suppress(psutil.Error):
                total += measure(process)
        return total


@contextmanager
def serving(
    folder: Path,
    *,
    nodes: int = 0,
    before: Sequence[object] = (),
    environment: Mapping[str, str] | None = None,
    **settings: Any,
) -> Iterator[Service]:
    """Start a service with these settings, and wait until it is ready.

    With `nodes`, it runs on a cluster of that many nodes, each with one CPU. `before` is a command that
    wraps `facesr serve`, such as `strace`.
    """
    settings = {"http_port": free_port(), "grpc_port": free_port(), "store": folder / "store", **settings}
    variables = {**os.environ, **(environment or {})}
    variables |= {f"FACESR_{name.upper()}": str(value) for name, value in settings.items()}
    certificate, log = settings.get("tls_cert"), folder / "serve.log"
    http = httpx.Client(
        base_url=f"{'https' if certificate else 'http'}://127.0.0.1:{settings['http_port']}",
        verify=ssl.create_default_context(cafile=certificate),
        limits=httpx.Limits(max_keepalive_connections=0),
        timeout=60,
        trust_env=False,
    )
    with ExitStack() as stack, http:
        command, started = [*before, *FACESR, "serve"], []
        if nodes:
            variables["RAY_AUTH_TOKEN"], head = secrets.token_hex(32), free_port()
            variables["RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S"] = "0"
            started = [stack.enter_context(_node(folder, n, head, variables)) for n in range(nodes)]
            command += ["--cluster", f"127.0.0.2:{head}"]
        process = stack.enter_context(running(command, log, variables))
        service = Service(process, started, log, http, f"127.0.0.1:{settings['grpc_port']}", "", certificate)
        service.wait_until_ready()
        if "tokens" in settings:
            service.token = settings["tokens"].split()[0].partition(":")[2]
        else:
            service.token = service.sign_in_link().rpartition("=")[2]
        http.headers["Authorization"] = service.authorization
        yield service


@contextmanager
def _node(folder: Path, number: int, head: int, variables: dict[str, str]) -> Iterator[psutil.Popen]:
    role = [f"--address=127.0.0.2:{head}"] if number else ["--head", f"--port={head}"]
    # Nodes that share a machine must not share ports.
    own = ["--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"]
    command = [
        *FACESR,
        "node",
        f"--ip=127.0.0.{2 + number}",
        "--num-cpus=1",
        f"--object-store-memory={2**28}",
        *role,
        *own,
    ]
    log = folder / f"node{number}.log"
    with running(command, log, variables) as process:
        wait_for(lambda: "--block" in log.read_text() or process.poll() is not None, "a node", 120)
        if process.poll() is not None:
            raise RuntimeError(f"a node has exited:\n{log.read_text()}")
        yield process
