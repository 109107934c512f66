"""A gateway's Prometheus metrics. Every label's values are listed here, so their number is bounded."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import product

import grpc
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric, generate_latest

from facesr.models.catalogue import PIPELINE_ROLES

_ORIGINS = ("live", "file", "job")
_STAGES = ("wait", "decode", "track", "detect", "detector", "embed", "restore", "restorer")
_LATENCY_BUCKETS_S = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 1, 1.5, 2.5, 5, 10, 30)


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        add = self._add
        self.ready = add(Gauge, "ready", "1 if the gateway is ready.")
        self.model_up = add(Gauge, "model_up", "1 if the model answers.", model=PIPELINE_ROLES)
        self.capacity = add(Gauge, "camera_capacity", "The most streams that the gateway takes.")
        self.cameras = add(Gauge, "cameras", "Open streams.", origin=_ORIGINS[:2])
        self.streams = add(Counter, "streams", "Ended streams.", code=[code.name for code in grpc.StatusCode])
        self.reconnects = add(Counter, "camera_reconnects", "Cameras that a sender lost and got back.")
        self.frames = add(Counter, "frames", "Decoded frames.", origin=_ORIGINS)
        self.drops = add(Counter, "drops", "Work dropped under overload.", what=("looks", "packets"))
        self.tracks = add(Gauge, "tracks", "Open tracks in streams.")
        self.faces = add(Counter, "faces", "Final faces.", origin=_ORIGINS)
        self.queued = add(
            Gauge, "queue_depth", "Items waiting or being processed.", queue=("packets", "looks", "bursts")
        )
        self.jobs_queued = add(Gauge, "jobs_queued", "Jobs in the store that have not ended.")
        self.jobs = add(Counter, "jobs", "Ended jobs.", state=("done", "failed", "cancelled"))
        self.requests = add(Counter, "http_requests", "HTTP replies.", status=("2xx", "3xx", "4xx", "5xx"))
        places = (*PIPELINE_ROLES, "store", "job", "grpc", "http")
        self.errors = add(Counter, "errors", "Faults of the service, not of a client.", where=places)
        self.batch_size = add(
            Histogram, "batch_size", "Detection passes in a call to the detector.", (1, 2, 4, 8, 16)
        )
        self.stage_seconds = add(
            Histogram, "stage_seconds", "Time in a stage.", _LATENCY_BUCKETS_S, stage=_STAGES
        )
        self.still_seconds = add(
            Histogram,
            "still_seconds",
            "From the live frame that completes a face to its reply.",
            _LATENCY_BUCKETS_S,
        )

    def _add[Family: (Counter, Gauge, Histogram)](
        self,
        kind: type[Family],
        name: str,
        text: str,
        buckets: Iterable[float] = (),
        **labels: Iterable[str],
    ) -> Family:
        extra = {"buckets": buckets} if buckets else {}
        family = kind(name, text, list(labels), "facesr", registry=self._registry, **extra)  # type: ignore[arg-type]
        # A series that starts at zero shows its first event as a rise.
        for values in product(*labels.values()) if labels else ():
            family.labels(*values)
        return family

    def snapshot(self) -> list[Metric]:
        return list(self._registry.collect())


class _MergedCollector:
    def __init__(self, snapshots: Mapping[int, list[Metric]]) -> None:
        self._snapshots = snapshots

    def collect(self) -> Iterator[Metric]:
        families: dict[str, Metric] = {}
        for rank, snapshot in sorted(self._snapshots.items()):
            for own in snapshot:
                family = families.setdefault(own.name, Metric(own.name, own.documentation, own.type))
                family.samples += [
                    sample._replace(labels=sample.labels | {"gateway": str(rank)})
                    for sample in own.samples
                    if not sample.name.endswith("_created")
                ]
        yield from families.values()


def exposition(snapshots: Mapping[int, list[Metric]]) -> bytes:
    """Format every gateway's metrics for Prometheus, labelled with the gateway's rank.

    They are not summed here, because a restart of one would then look like a reset of all. A
    replacement takes over the rank, so the labels do not grow.
    """
    return generate_latest(_MergedCollector(snapshots))
