"""What a gateway's gRPC service, HTTP service and job runner share."""

from dataclasses import dataclass, field

from facesr.core.errors import UnavailableError
from facesr.serve.live import LiveCamera
from facesr.serve.metrics import Metrics
from facesr.serve.remote import RemoteEngine
from facesr.serve.settings import ServiceSettings

STOPPING = "the server is stopping"


@dataclass
class Context:
    settings: ServiceSettings
    metrics: Metrics
    engine: RemoteEngine
    live: dict[str, LiveCamera] = field(default_factory=dict)
    stopping: bool = False

    @property
    def fault(self) -> str | None:
        """Why the gateway is not ready, if it is not."""
        return STOPPING if self.stopping else self.engine.fault

    def check_ready(self) -> None:
        if fault := self.fault:
            raise UnavailableError(fault)
