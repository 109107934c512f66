"""The interface through which a gateway reaches the other replicas, whatever runs them."""

from typing import Any, Protocol

from facesr.models.catalogue import Role


class Cluster(Protocol):
    @property
    def rank(self) -> int:
        """This gateway's number, from 0. A replacement takes over the number."""

    async def call_model(self, role: Role, method: str, *arguments: object, timeout_s: float) -> Any:
        """Call a method of one of the model's replicas. Raise `UnavailableError` if none answers."""

    async def call_gateways(self, method: str, *arguments: object, timeout_s: float) -> list[Any]:
        """Call a method of every other gateway, and return the answers that come in time.

        The caller's own answer may be among them.
        """
