"""Keeps a replica's own gRPC port on loopback when its Ray node is on loopback."""

import logging

import grpc
import ray
from ray.serve._private import replica

from facesr.client.local_token import socket_address
from facesr.serve.settings import is_loopback


def keep_replica_on_loopback() -> None:
    """Call this from a replica's constructor, because Serve opens the port right after it.

    Every other part of Ray follows the node's address. Serve 2.61 binds this port to `[::]`, and has no
    setting for it, so the function that binds it is wrapped. Callers dial the node's address anyway.
    """
    host = ray.util.get_node_ip_address()  # type: ignore[no-untyped-call]
    if not is_loopback(host):
        return
    add_port = vars(replica).get("add_port_to_grpc_server")
    if not add_port:
        logging.getLogger(__name__).warning(
            "with Ray %s, each replica may open a port on every interface; Ray's token guards it",
            ray.__version__,
        )
        return

    def add_loopback_port(server: grpc.aio.Server, address: str) -> int:
        return add_port(server, socket_address(host, int(address.rpartition(":")[2])))

    vars(replica)["add_port_to_grpc_server"] = add_loopback_port
