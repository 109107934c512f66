"""A client of the gRPC API. It needs the `client` extra, and neither Ray nor a model."""

from facesr.client.connection import Client, Event
from facesr.client.feeds import FileFeed, PacketFeed
from facesr.client.forwarding import stream

__all__ = ["Client", "Event", "FileFeed", "PacketFeed", "stream"]
