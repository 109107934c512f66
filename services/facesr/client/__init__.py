"""A client of the gRPC API. It needs the `client` extra, and not Ray."""

from facesr.client.connection import Client, Doubtful, Event
from facesr.client.feeds import FileFeed, PacketFeed
from facesr.client.forwarding import stream
from facesr.core.records import Face, Provenance
from facesr.core.settings import Options
from facesr.v1.faces_pb2 import Ack, TrackEvent
from facesr.video.reconnect import ReconnectPolicy

__all__ = [
    "Ack",
    "Client",
    "Doubtful",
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
