"""Builds the Ray Serve application."""

import logging
from typing import Any

from ray import serve

from facesr.client.local_token import token_path
from facesr.serve.jobs.store import Store
from facesr.serve.ray.deployments import DetectorDeployment, GatewayDeployment, RestorerDeployment
from facesr.serve.settings import ServiceSettings


def build(arguments: dict[str, Any]) -> serve.Application:
    """Build the application from a Serve config's `args` and the environment."""
    settings = ServiceSettings.of(**arguments).with_token()
    if settings.local_token:
        logging.getLogger(__name__).warning("no API token is configured; using the one in %s", token_path())
    Store(settings.store).check()
    return application(settings)


def application(settings: ServiceSettings) -> serve.Application:
    options: dict[str, Any] = {
        # All three deployments must fit a laptop. In a cluster, the Serve config gives each its real share.
        "ray_actor_options": {"num_cpus": 0.1},
        # Work waits in a replica's own thread pools, where large work cannot hold up small work.
        "max_ongoing_requests": 256,
        "health_check_period_s": settings.poll_s,
        "graceful_shutdown_wait_loop_s": 0.1,
        "graceful_shutdown_timeout_s": settings.shutdown_s,
        "logging_config": {"enable_access_log": False, "log_level": "WARNING"},
    }

    def deployed(replica: type, name: str, count: int, *handles: serve.Application) -> serve.Application:
        return serve.deployment(replica, name=name, num_replicas=count, **options).bind(settings, *handles)

    detector = deployed(DetectorDeployment, "detector", settings.detectors)
    restorer = deployed(RestorerDeployment, "restorer", settings.restorers)
    return deployed(GatewayDeployment, "gateway", settings.gateways, detector, restorer)
