"""What the chart renders, run as processes: this file does what KubeRay and the kubelet would."""

import json
import math
import os
import re
import shlex
import signal
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import grpc
import httpx
import pytest
import yaml
from calls import ending, packet_requests, prometheus, raw_call
from chart import CHART, ROOT, ray_groups, render

from facesr.cases.folder import read_manifest
from loadtest.cameras import Clip, play
from loadtest.faults import job_in, submit
from loadtest.processes import family, free_port, kill_all, running, wait_for
from loadtest.service import Service

TOKEN, RAY_TOKEN = "admin-secret-0123456789", os.urandom(32).hex()
GPU_METRICS = {
    "nv_gpu_memory_total_bytes",
    "nv_gpu_memory_used_bytes",
    "nv_gpu_power_limit",
    "nv_gpu_power_usage",
    "nv_gpu_utilization",
}
"""From docs/user_guide/metrics.md of Triton 2.71. A Triton with no GPU does not export them."""


def environment_of(container, folder):
    """The image's, and the container's own with its Secrets filled in."""
    secrets = {"tokens": f"admin:{TOKEN}\n", "token": TOKEN}
    own = {
        it["name"]: it.get("value") or secrets[it["valueFrom"]["secretKeyRef"]["key"]]
        for it in container["env"]
    }
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    return {"PATH": path, "HOME": str(folder), "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": RAY_TOKEN, **own}


def answers(url):
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.TransportError:
        return False


@pytest.fixture(scope="module")
def release(tmp_path_factory, program, s3, triton):
    """Pods here share a network and a /tmp, so ports and paths are changed. Scaling is hastened."""
    folder = tmp_path_factory.mktemp("release")
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    values = "gateway.minReplicas=1,gateway.maxReplicas=2,gateway.target=2,store.url=s3://cases/release,ingest.secret=s"
    resources = render(program("helm"), "--set", values)
    config = yaml.safe_load(resources["RayService", "facesr"]["spec"]["serveConfigV2"])
    gcs, dashboard, http, rpc = (free_port() for _ in range(4))
    hasty = {"upscale_delay_s": 1, "look_back_period_s": 4, "metrics_interval_s": 1}
    config["applications"][0]["deployments"][0]["autoscaling_config"] |= hasty
    arguments = config["applications"][0]["args"]
    arguments |= {"host": "127.0.0.1", "http_port": http, "grpc_port": rpc, "triton": triton.address}
    arguments["pipeline"] = {"detector": "small"}
    arguments["drain_file"] = arguments["drain_file"].replace("/tmp", str(folder))

    with ExitStack() as stack:
        short, agents, nodes = stack.enter_context(TemporaryDirectory()), {}, []
        for number, (role, group) in enumerate(ray_groups(resources).items()):
            agents[role], log = free_port(), folder / f"{role}.log"
            command = ["ray", "start", "--block", f"--node-ip-address=127.0.0.{2 + number}"]
            command += shlex.split(
                " ".join(f"--{name}={value}" for name, value in group["rayStartParams"].items())
            )
            command += [
                f"--dashboard-agent-listen-port={agents[role]}",
                "--min-worker-port=0",
                "--max-worker-port=0",
            ]
            head = ["--head", f"--port={gcs}", f"--dashboard-port={dashboard}", f"--temp-dir={short}"]
            command += head if role == "head" else [f"--address=127.0.0.2:{gcs}"]
            variables = environment_of(group["template"]["spec"]["containers"][0], folder) | s3
            nodes.append(stack.enter_context(running(command, log, variables)))
            # In turn, because nodes on one machine would pick the same socket names.
            wait_for(lambda log=log: "--block" in log.read_text(), f"the {role}'s node")
        stack.callback(lambda: kill_all([process for node in nodes for process in family(node)]))
        headers = {"Authorization": f"Bearer {RAY_TOKEN}"}
        ray = stack.enter_context(
            httpx.Client(
                base_url=f"http://127.0.0.1:{dashboard}", headers=headers, timeout=120, trust_env=False
            )
        )
        ray.put("/api/serve/applications/", json=config).raise_for_status()
        client = httpx.Client(
            base_url=f"http://127.0.0.1:{http}", headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False
        )
        service = Service(
            nodes[0],
            nodes[1:],
            folder / "head.log",
            stack.enter_context(client),
            f"127.0.0.1:{rpc}",
            TOKEN,
            None,
        )

        def is_running():
            application = ray.get("/api/serve/applications/").json()["applications"]["facesr"]
            assert application["status"] != "DEPLOY_FAILED", application["message"]
            return application["status"] == "RUNNING"

        # KubeRay waits for this before it sends traffic to a new cluster.
        wait_for(is_running, "Serve", 120)
        service.wait_until_ready()

        def run(container, **replaced):
            words = [*container["command"], *container.get("args", [])]
            for old, new in {"facesr:9000": service.grpc, "/tmp/": f"{folder}/", **replaced}.items():
                words = [word.replace(old, new) for word in words]
            return running(words, folder / f"{container['name']}.log", environment_of(container, folder))

        yield SimpleNamespace(
            service=service, resources=resources, agents=agents, ray=ray, run=run, folder=folder
        )


def test_the_probes_answer(release, triton):
    for number, (role, group) in enumerate(ray_groups(release.resources).items()):
        container = group["template"]["spec"]["containers"][0]
        hosts = {
            52365: f"http://127.0.0.{2 + number}:{release.agents[role]}",
            8000: release.service.http.base_url,
        }
        for kind in ("startupProbe", "livenessProbe", "readinessProbe"):
            url = f"{hosts[container[kind]['httpGet']['port']]}{container[kind]['httpGet']['path']}"
            wait_for(lambda url=url: answers(url), f"the {role}'s {kind}")
    (container,) = release.resources["Deployment", "facesr-triton"]["spec"]["template"]["spec"]["containers"]
    triton.kill()
    triton.start(*(word for word in container["args"] if not re.search("-port=|-repository=", word)))
    assert all(
        triton.get(container[kind]["httpGet"]["path"]).is_success for kind in container if "Probe" in kind
    )
    assert release.ray.get("/api/serve/applications/", headers={"Authorization": ""}).status_code in (
        401,
        403,
    )


def test_helm_tests_pod_passes(release):
    with release.run(release.resources["Pod", "facesr-test"]["spec"]["containers"][0]) as process:
        assert process.wait(120) == 0


def test_the_ingest_pod_fills_one_folder_after_another(tmp_path, release, camera):
    (container,) = release.resources["Deployment", "facesr-ingest"]["spec"]["template"]["spec"]["containers"]
    (tmp_path / "cameras").write_text(f"# The door\r\n{camera.url} \r\n\r\n", "utf-8-sig")
    replaced = {"/secret": str(tmp_path), "/results": str(tmp_path / "results"), "minutes=15": "minutes=0.05"}

    with release.run(container, **replaced) as process:
        wait_for(lambda: len(list(tmp_path.glob("results/*/manifest.json"))) >= 2, "two folders")
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0

    manifests = {folder: read_manifest(folder) for folder in (tmp_path / "results").iterdir()}
    listed = {
        folder / path for folder, it in manifests.items() for face in it.faces for _, path in face.images
    }
    assert listed == set(tmp_path.glob("results/*/faces/*")) != set()


def test_under_load_every_dashboard_query_has_data_and_serve_wants_more_gateways(
    tmp_path, release, triton, hall, program
):
    service, panels = release.service, json.loads((CHART / "files" / "dashboard.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel.get("targets", [])]
    queries = [query.replace("$facesr", "test").replace("$__rate_interval", "1m") for query in queries]
    adapter = yaml.safe_load((ROOT / "deploy" / "monitoring" / "prometheus-adapter.yaml").read_text())
    queries.append(
        adapter["rules"]["custom"][0]["metricsQuery"]
        .replace("<<.GroupBy>>", "pod")
        .replace("<<.LabelMatchers>>", "")
    )
    queries += set(re.findall(r"facesr_\w+", (CHART / "files" / "alerts.yaml").read_text()))
    targets = {service.http.base_url.netloc.decode(): {"only_own": ["true"]}, triton.metrics_address: {}}
    scrapes = [
        {
            "job_name": target,
            "params": params,
            "static_configs": [{"targets": [target], "labels": {"facesr": "test"}}],
        }
        for target, params in targets.items()
    ]

    def wanted_gateways():
        deployments = release.ray.get("/api/serve/applications/").json()["applications"]["facesr"][
            "deployments"
        ]
        return deployments["gateway"]["target_num_replicas"]

    with prometheus(program("prometheus"), tmp_path, scrapes) as query:
        wait_for(lambda: query("sum(up)") == [2], "a scrape")
        job = submit(service, hall)
        cameras = play(service.client(), Clip(hall), count=3, laps=1)
        job_in(service, job, "done")
        assert [len(camera.faces) for camera in cameras] == [2] * 3
        empty = [it for it in queries if "nv_gpu" not in it and all(map(math.isnan, query(it)))]
    assert empty == []
    assert set(re.findall(r"nv_gpu\w+", " ".join(queries))) <= GPU_METRICS

    with ExitStack() as stack:
        for _ in range(3):
            stack.enter_context(raw_call(service, packet_requests(Clip(hall), live=True), hold=True))
        wait_for(lambda: wanted_gateways() == 2, "a second gateway to be asked for", 55)


def test_the_pre_stop_hook_flushes_open_tracks(release, clip):
    service = release.service
    (container,) = ray_groups(release.resources)["gateway"]["template"]["spec"]["containers"]

    with raw_call(service, packet_requests(Clip(clip), live=True), hold=True) as call:
        next(reply for reply in call if reply.HasField("track"))
        with release.run(container | container["lifecycle"]["preStop"]["exec"]) as hook:
            assert hook.wait(25) == 0
        replies = ending(call)

    assert (call.code(), sum(reply.face.final for reply in replies)) == (grpc.StatusCode.UNAVAILABLE, 1)
    assert not answers(f"{service.http.base_url}/readyz")
