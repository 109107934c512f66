"""A real Triton on the CPU, from the folder that `loadtest/triton/install` makes."""

import os
import shutil
from contextlib import ExitStack
from pathlib import Path

import httpx
from google.protobuf import text_format
from tritonclient.grpc import model_config_pb2

from facesr.models.catalogue import SHIPPED, repository
from loadtest.processes import family, free_port, kill_all, running, wait_for


class Triton(ExitStack):
    """Serves the shipped configs, changed only where they need TensorRT and a GPU."""

    def __init__(self, installed: Path, folder: Path) -> None:
        super().__init__()
        self._installed, self._folder = installed, folder
        self._grpc_port, self._http_port = free_port(), free_port()
        self._metrics_port = free_port()
        self.metrics_address = f"127.0.0.1:{self._metrics_port}"
        self.address = f"127.0.0.1:{self._grpc_port}"
        for path in repository().glob("*/config.pbtxt"):
            config = text_format.Parse(path.read_text(), model_config_pb2.ModelConfig())
            config.platform, config.backend = "", "python"
            config.instance_group[0].kind = model_config_pb2.ModelInstanceGroup.KIND_CPU
            config.parameters["precision"].string_value = "f32"
            if config.name == SHIPPED["detector"]["b4"]:
                del config.model_warmup[:]  # It would take a minute on a CPU.
            copy = shutil.copytree(path.parent, folder / "models" / config.name)
            (copy / path.name).write_text(text_format.MessageToString(config))
            shutil.copy(Path(__file__).with_name("model.py"), copy / "1")

    def start(self, *arguments: str) -> None:
        server, python = self._installed / "pytriton" / "tritonserver", self._installed / "python"
        environment = {
            "PATH": f"{python / 'bin'}:{os.environ['PATH']}",
            "PYTHONHOME": str(python),
            "LD_LIBRARY_PATH": str(python / "lib"),
            "ORT_DISABLE_TELEMETRY": "1",
        }
        command = [
            server / "bin" / "tritonserver",
            f"--model-repository={self._folder / 'models'}",
            f"--backend-directory={server / 'backends'}",
            "--allow-gpu-metrics=false",
            "--metrics-address=127.0.0.1",
            f"--metrics-port={self._metrics_port}",
            "--exit-timeout-secs=2",
            "--grpc-address=127.0.0.1",
            f"--grpc-port={self._grpc_port}",
            "--http-address=127.0.0.1",
            f"--http-port={self._http_port}",
            *arguments,
        ]
        self._process = self.enter_context(running(command, self._folder / "triton.log", environment))
        wait_for(self._is_ready, "Triton", 120)

    def kill(self) -> None:
        processes = family(self._process)
        shared = {m.path for p in processes for m in p.memory_maps() if m.path.startswith("/dev/shm/triton")}
        kill_all(processes)
        for path in shared:
            Path(path).unlink(missing_ok=True)

    def get(self, path: str) -> httpx.Response:
        return httpx.get(f"http://127.0.0.1:{self._http_port}{path}", trust_env=False)

    def _is_ready(self) -> bool:
        if self._process.poll() is not None:
            raise RuntimeError(f"Triton has exited:\n{(self._folder / 'triton.log').read_text()}")
        try:
            return self.get("/v2/health/ready").is_success
        except httpx.TransportError:
            return False
