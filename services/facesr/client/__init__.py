"""A client of the gRPC API. It needs the `client` extra, and neither Ray nor a model."""

from facesr.client.connection import Client, Event
from facesr.client.feeds import FileFeed, PacketFeed
from facesr.client.forwarding import stream
from facesr.core.records import Face, Provenance
from facesr.core.settings import Options
from facesr.v1.faces_pb2 import Ack, TrackEvent
from facesr.video.reconnect import ReconnectPolicy

__all__ = [
    "Ack",
    "Client",
    "Event",
    "Face",
    "FileFeed",
    "Options",
    "PacketFeed",
    "Provenance",
    "ReconnectPolicy",
    "TrackEvent",
    "stream",
]
