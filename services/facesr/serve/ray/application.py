"""The Ray Serve application."""

from typing import Any

from ray import serve

from facesr.serve.gateway import GRACE_S
from facesr.serve.jobs.store import Store
from facesr.serve.ray.gateway_replica import GatewayReplica
from facesr.serve.replicas import DetectorReplica, RestorerReplica
from facesr.serve.settings import ServiceSettings

_EVERY_DEPLOYMENT: dict[str, Any] = {
    # So that all three fit a laptop. In a cluster, the Serve config gives each what it really uses.
    "ray_actor_options": {"num_cpus": 0.1},
    # Work queues in a replica's lanes, where large work cannot hold up small work.
    "max_ongoing_requests": 256,
    "health_check_period_s": 2,
    "graceful_shutdown_wait_loop_s": 0.1,
    "graceful_shutdown_timeout_s": GRACE_S + 5,
    "logging_config": {"enable_access_log": False, "log_level": "WARNING"},
}


def build(arguments: dict[str, Any]) -> serve.Application:
    """From the Serve config's `args`, and the environment."""
    settings = ServiceSettings.of(**arguments)
    Store(settings.store).check()
    return application(settings)


def application(settings: ServiceSettings) -> serve.Application:
    def deployed(replica: type, name: str, count: int, *handles: serve.Application) -> serve.Application:
        deployment = serve.deployment(replica, name=name, num_replicas=count, **_EVERY_DEPLOYMENT)
        return deployment.bind(settings, *handles)

    detector = deployed(DetectorReplica, "detector", settings.detectors)
    restorer = deployed(RestorerReplica, "restorer", settings.restorers)
    return deployed(GatewayReplica, "gateway", settings.gateways, detector, restorer)
