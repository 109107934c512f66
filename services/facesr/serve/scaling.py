"""The autoscaling policy for gateways, which a Serve config gives as `facesr.serve.scaling:gateways`.

Serve's own policy counts the requests that it routes, and the gateways' connections bypass its router.
"""

import math
from typing import Any

STREAMS, JOBS = "streams", "jobs"


def gateways(context: Any, *, jobs_per_gateway: float = 4) -> tuple[int, dict[str, Any]]:
    """Return the number of gateways that the load needs, from Serve's `AutoscalingContext`.

    The deployment's `target_ongoing_requests` is the number of streams that one gateway should hold.
    Every `jobs_per_gateway` unfinished jobs add one more gateway.
    """
    reported = context.aggregated_metrics or {}
    if not reported.get(STREAMS) or not context.config:
        return context.target_num_replicas, {}
    for_streams = sum(reported[STREAMS].values()) / context.config.get_target_ongoing_requests()
    # Every gateway sees the same queue.
    for_jobs = max(reported.get(JOBS, {}).values(), default=0) / jobs_per_gateway
    return math.ceil(round(for_streams + for_jobs, 3)), {}
