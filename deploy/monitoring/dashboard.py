"""Prints the Grafana dashboard. The chart holds its output as files/dashboard.json."""

import re

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.dashboard import DataSourceRef, Threshold, ThresholdsMode, VariableRefresh

_SOURCE = DataSourceRef(type_val="prometheus", uid="${source}")


def _target(query: str, legend: str = "") -> prometheus.Dataquery:
    """Confine each metric in the query to the chosen installation."""
    labelled = re.sub(r"\b((?:facesr|nv)_\w+)(?:\{([^}]*)\})?", r'\1{facesr="$facesr",\2}', query)
    return prometheus.Dataquery().expr(labelled.replace(",}", "}")).legend_format(legend)


def _rate(metric: str, by: str = "") -> str:
    return f"sum by ({by}) (rate({metric}[$__rate_interval]))"


def _quantile(share: float, histogram: str, by: str = "") -> str:
    return f"histogram_quantile({share}, {_rate(f'{histogram}_bucket', f'le, {by}'.rstrip(', '))})"


def _number(
    title: str, query: str, unit: str = "short", red_from: float | None = None, red_below: bool = False
) -> stat.Panel:
    colours = ("red", "green") if red_below else ("green", "red")
    steps = (
        [Threshold(None, colours[0]), Threshold(red_from, colours[1])]
        if red_from
        else [Threshold(None, "text")]
    )
    thresholds = dashboard.ThresholdsConfig().mode(ThresholdsMode.ABSOLUTE).steps(steps)
    last = common.ReduceDataOptions().calcs(["last"])
    panel = stat.Panel().title(title).datasource(_SOURCE).unit(unit).span(4).height(4)
    return panel.thresholds(thresholds).reduce_options(last).with_target(_target(query).ref_id("A"))


def _graph(title: str, unit: str, queries: dict[str, str]) -> timeseries.Panel:
    """`queries` is keyed by legend."""
    panel = timeseries.Panel().title(title).datasource(_SOURCE).unit(unit).min(0).span(8).height(8)
    for name, (legend, query) in zip("ABCD", queries.items(), strict=False):
        panel.with_target(_target(query, legend).ref_id(name))
    return panel.fill_opacity(10).legend(common.VizLegendOptions().show_legend(True))


def _each_request(metric: str, of: str = "nv_inference_request_success") -> str:
    return f"{_rate(metric, 'model')} / {_rate(of, 'model')}"


_ROWS: dict[str, list[stat.Panel | timeseries.Panel]] = {
    "Health": [
        _number("Ready gateways", "sum(facesr_ready) or vector(0)", red_from=1, red_below=True),
        _number("Live cameras", 'sum(facesr_cameras{origin="live"})'),
        _number("Faces a minute", f"60 * {_rate('facesr_faces_total')}"),
        _number("Wait for a still, p99", _quantile(0.99, "facesr_still_seconds"), "s", 1.5),
        _number("Drops a second", _rate("facesr_drops_total"), red_from=0.01),
        _number("Errors a second", _rate("facesr_errors_total"), red_from=0.01),
    ],
    "Footage": [
        _graph(
            "Cameras",
            "short",
            {"{{origin}}": "sum by (origin) (facesr_cameras)", "capacity": "sum(facesr_camera_capacity)"},
        ),
        _graph(
            "Frames and drops",
            "ops",
            {
                "{{origin}}": _rate("facesr_frames_total", "origin"),
                "dropped {{what}}": _rate("facesr_drops_total", "what"),
            },
        ),
        _graph(
            "Faces",
            "short",
            {
                "{{origin}}, a minute": f"60 * {_rate('facesr_faces_total', 'origin')}",
                "open tracks": "sum(facesr_tracks)",
            },
        ),
    ],
    "Latency and queues": [
        _graph("Latency by stage, p95", "s", {"{{stage}}": _quantile(0.95, "facesr_stage_seconds", "stage")}),
        _graph(
            "Queues",
            "short",
            {"{{queue}}": "sum by (queue) (facesr_queue_depth)", "jobs": "max(facesr_jobs_queued)"},
        ),
        _graph(
            "Batch size",
            "short",
            {
                "passes per call": f"{_rate('facesr_batch_size_sum')} / {_rate('facesr_batch_size_count')}",
                "Triton, {{model}}": _each_request("nv_inference_count", "nv_inference_exec_count"),
            },
        ),
    ],
    "Triton": [
        _graph(
            "Time for a request",
            "µs",
            {
                "{{model}}, queued": _each_request("nv_inference_queue_duration_us"),
                "{{model}}, computing": _each_request("nv_inference_compute_infer_duration_us"),
            },
        ),
        _graph("GPU use", "percentunit", {"{{pod}}": "avg by (pod) (nv_gpu_utilization)"}),
        _graph(
            "GPU memory",
            "percentunit",
            {"{{pod}}": "sum by (pod) (nv_gpu_memory_used_bytes) / sum by (pod) (nv_gpu_memory_total_bytes)"},
        ),
    ],
    "Errors": [
        _graph(
            "Faults of the service",
            "ops",
            {
                "{{where}}": _rate("facesr_errors_total", "where"),
                "Triton": _rate("nv_inference_request_failure"),
            },
        ),
        _graph(
            "How streams end",
            "ops",
            {
                "{{code}}": f"{_rate('facesr_streams_total', 'code')} > 0",
                "camera came back": _rate("facesr_camera_reconnects_total"),
            },
        ),
        _graph(
            "HTTP and jobs",
            "ops",
            {
                "{{status}}": _rate("facesr_http_requests_total", "status"),
                "jobs {{state}}": _rate("facesr_jobs_total", "state"),
            },
        ),
    ],
}


def build() -> str:
    installation = dashboard.QueryVariable("facesr").label("Installation").datasource(_SOURCE)
    installation.query("label_values(facesr_ready, facesr)").refresh(VariableRefresh.ON_TIME_RANGE_CHANGED)
    board = dashboard.Dashboard("facesr").uid("facesr").tags(["facesr"]).refresh("30s").time("now-1h", "now")
    board.with_variable(dashboard.DatasourceVariable("source").label("Source").type("prometheus"))
    board.with_variable(installation)
    for title, panels in _ROWS.items():
        board.with_row(dashboard.Row(title))
        for panel in panels:
            board.with_panel(panel)
    return JSONEncoder(sort_keys=True, indent=1).encode(board.build())


if __name__ == "__main__":
    print(build())
