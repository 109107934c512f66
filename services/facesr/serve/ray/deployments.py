"""The classes that Serve runs as replicas: the gateway and the two models, bound to Serve's life cycle."""

from typing import Any

from ray.serve.handle import DeploymentHandle

from facesr.serve import scaling
from facesr.serve.gateway import Gateway
from facesr.serve.ray.handles import ServeCluster
from facesr.serve.ray.loopback import keep_replica_on_loopback
from facesr.serve.replicas import DetectorReplica, RestorerReplica
from facesr.serve.settings import ServiceSettings


class DetectorDeployment(DetectorReplica):
    def __init__(self, settings: ServiceSettings) -> None:
        keep_replica_on_loopback()
        super().__init__(settings)


class RestorerDeployment(RestorerReplica):
    def __init__(self, settings: ServiceSettings) -> None:
        keep_replica_on_loopback()
        super().__init__(settings)


class GatewayDeployment(Gateway):
    async def __init__(  # type: ignore[misc]
        self, settings: ServiceSettings, detector: DeploymentHandle[Any], restorer: DeploymentHandle[Any]
    ) -> None:
        keep_replica_on_loopback()
        super().__init__(
            settings, ServeCluster({"detector": detector, "restorer": restorer, "embedder": detector})
        )
        await self.start()
        self._started = True

    async def record_autoscaling_stats(self) -> dict[str, float]:
        return {scaling.STREAMS: self.stream_count, scaling.JOBS: self.queued_jobs}

    async def __del__(self) -> None:
        """Drain the gateway. Serve awaits this when it scales down or replaces a replica."""
        if hasattr(self, "_started"):
            await self.drain()
