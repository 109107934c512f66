"""The state that a gateway's gRPC service, HTTP service and job runner share."""

from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from facesr.core.errors import UnavailableError
from facesr.serve.disks import DiskMonitor
from facesr.serve.live import LiveCamera
from facesr.serve.metrics import Metrics
from facesr.serve.remote import RemoteEngine
from facesr.serve.settings import ServiceSettings

STOPPING = "the server is stopping"
STORE, SCRATCH = "job store", "temporary folder"
"""The names of the folders that the disk monitor watches."""


@dataclass
class Context:
    settings: ServiceSettings
    metrics: Metrics
    engine: RemoteEngine
    disks: DiskMonitor
    scratch: Path
    """The gateway's private folder, which holds all of its temporary files."""
    live: dict[str, LiveCamera] = field(default_factory=dict)
    stopping: bool = False

    @property
    def pipeline_fault(self) -> str | None:
        """Why the gateway cannot process footage now. A live camera needs no disk, so that is left out."""
        return STOPPING if self.stopping else self.engine.fault

    @property
    def fault(self) -> str | None:
        """Why the gateway is not ready, if it is not."""
        return self.pipeline_fault or self.disks.fault

    def check_pipeline(self) -> None:
        if fault := self.pipeline_fault:
            raise UnavailableError(fault)

    def temporary_folder(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(dir=self.scratch, ignore_cleanup_errors=True)
