"""Calls from a gateway to the other replicas, with Ray's errors translated into ours."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from grpc import RpcError
from ray import serve
from ray.exceptions import RayError, RayTaskError
from ray.serve.exceptions import RayServeException
from ray.serve.handle import DeploymentHandle

from facesr.core.errors import UnavailableError
from facesr.models.catalogue import Role


class ServeCluster:
    """Implements `Cluster` on Serve's deployment handles."""

    def __init__(self, handles: Mapping[Role, DeploymentHandle[Any]]) -> None:
        self._handles = handles

    @property
    def rank(self) -> int:
        return serve.get_replica_context().rank.rank

    async def call_model(self, role: Role, method: str, *arguments: object, timeout_s: float) -> Any:
        response = getattr(self._handles[role], method).remote(*arguments)
        try:
            async with asyncio.timeout(timeout_s):
                return await response
        except (RayError, RayServeException, RpcError, UnavailableError, TimeoutError) as error:
            response.cancel()
            cause = error.cause if isinstance(error, RayTaskError) else error
            if isinstance(cause, UnavailableError):
                raise UnavailableError(str(cause)) from None
            if isinstance(error, RayTaskError) and not isinstance(cause, RayError):
                raise
            # Ray's own message names actors and addresses, which clients must not see.
            raise UnavailableError(f"the {role} is not answering") from error

    async def call_gateways(self, method: str, *arguments: object, timeout_s: float) -> list[Any]:
        replica, answers = serve.get_replica_context(), []
        if replica.world_size > 1:
            peers = serve.get_deployment_handle(replica.deployment, replica.app_name, _check_exists=False)
            # A gateway serves for a moment before Serve lists it, and Serve may then list none.
            with suppress(TimeoutError, RayServeException):
                responses = peers.broadcast(method, *arguments)
                answers = await responses.results_async(timeout_s=timeout_s, return_exceptions=True)
        return [answer for answer in answers if not isinstance(answer, BaseException)]
