"""How many gateways a cluster needs. Serve cannot tell, because their connections do not pass through it."""

import math
from typing import Any

STREAMS, JOBS = "streams", "jobs"
_JOBS_EACH = 4
"""Unfinished jobs that are worth one more gateway."""


def gateways(context: Any) -> tuple[int, dict[str, Any]]:
    """A Serve autoscaling policy. `target_ongoing_requests` is the streams that one gateway should hold."""
    reported = context.aggregated_metrics or {}
    if not reported.get(STREAMS) or not context.config:
        return context.target_num_replicas, {}
    for_streams = sum(reported[STREAMS].values()) / context.config.get_target_ongoing_requests()
    # Every gateway sees the same queue.
    for_jobs = max(reported.get(JOBS, {}).values(), default=0) / _JOBS_EACH
    return math.ceil(round(for_streams + for_jobs, 3)), {}
