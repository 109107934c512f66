"""The Helm chart against a real Kubernetes API server, and the other files for deploying."""

import base64
import json
import os
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
import yaml
from chart import CHART, ROOT, ray_groups, render
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

import facesr
from facesr.core.errors import SettingsError
from facesr.serve.ray import environment
from facesr.serve.settings import ServiceSettings
from loadtest.processes import free_port, running, wait_for

EVERYTHING = Path(__file__).with_name("values-everything.yaml")
VALUES = {"production": CHART / "values.yaml", "cpu": CHART / "values-cpu.yaml", "everything": EVERYTHING}
KINDS = {
    "RayService": "ray.io",
    "PodMonitor": "monitoring.coreos.com",
    "PrometheusRule": "monitoring.coreos.com",
}


def loose_definition(kind, group):
    """It takes any field. FACESR_TEST_CRDS names a folder with the makers' own definitions."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.lower()}s.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": f"{kind.lower()}s"},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }


@pytest.fixture(scope="module")
def kubernetes(tmp_path_factory, program):
    """Runs helm or kubectl against an API server that has no nodes."""
    folder, (store, peer, port) = tmp_path_factory.mktemp("kubernetes"), (free_port() for _ in range(3))
    pem = (
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
    (folder / "key").write_bytes(rsa.generate_private_key(65537, 2048).private_bytes(*pem))
    (folder / "tokens").write_text(f"{(token := os.urandom(16).hex())},tester,1,system:masters")
    server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(folder / "apiserver.crt")}
    config = {
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "config").write_text(json.dumps(config))
    etcd = [
        program("etcd"),
        *(f"--{it}-client-urls=http://127.0.0.1:{store}" for it in ("listen", "advertise")),
    ]
    api = [program("kube-apiserver"), f"--etcd-servers=http://127.0.0.1:{store}", f"--secure-port={port}"]
    api += ["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"]
    api += ["--cert-dir=.", "--token-auth-file=tokens", "--authorization-mode=RBAC"]
    api += ["--service-account-key-file=key", "--service-account-signing-key-file=key"]
    api += ["--service-account-issuer=test", "--disable-admission-plugins=ServiceAccount"]

    def run(name, *words, stdin=None, check=True):
        variables = {"KUBECONFIG": str(folder / "config"), "HOME": str(folder)}
        result = subprocess.run(
            [program(name), *words], input=stdin, env=variables, capture_output=True, text=True
        )
        assert not check or result.returncode == 0, result.stderr
        return result

    with (
        running([*etcd, f"--listen-peer-urls=http://127.0.0.1:{peer}"], folder / "etcd.log"),
        running(api, folder / "api.log") as process,
    ):
        wait_for(
            lambda: run("kubectl", "get", "--raw=/readyz", check=False).returncode == 0, "the API server"
        )
        loose = yaml.safe_dump_all(loose_definition(*item) for item in KINDS.items())
        run("kubectl", "apply", "--server-side", "-f", os.environ.get("FACESR_TEST_CRDS", "-"), stdin=loose)
        run("kubectl", "wait", "crd", "--all", "--for=condition=Established")
        yield run
        process.kill()


@pytest.mark.parametrize("name", VALUES)
def test_each_values_file_lints_installs_and_upgrades(kubernetes, name):
    given = CHART, "--namespace", name, "--values", VALUES[name]
    kubernetes("helm", "lint", "--strict", *given)
    kubernetes("kubectl", "create", "namespace", name)
    kubernetes("kubectl", "label", "namespace", name, "pod-security.kubernetes.io/enforce=restricted")

    def get(what):
        return json.loads(kubernetes("kubectl", "--namespace", name, "get", what, "--output=json").stdout)

    notes = kubernetes("helm", "install", "facesr", *given).stdout
    tokens = [secret["data"] for secret in get("secrets")["items"] if secret["type"] == "Opaque"]
    kubernetes("helm", "upgrade", "facesr", *given, "--set", "gateway.maxReplicas=30")

    assert "helm --namespace" in notes
    assert len(tokens) == (name != "everything")
    assert [secret["data"] for secret in get("secrets")["items"] if secret["type"] == "Opaque"] == tokens
    service = get("rayservice/facesr")
    assert "max_replicas: 30" in service["spec"]["serveConfigV2"]
    assert len(get("podmonitors,prometheusrules")["items"]) == 3
    # As pods, every template must pass the API server's checks and the "restricted" security standard.
    templates = [group["template"] for group in ray_groups({("RayService", "facesr"): service}).values()]
    templates += [deployment["spec"]["template"] for deployment in get("deployments")["items"]]
    pods = [
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"generateName": "pod-"}, "spec": it["spec"]}
        for it in templates
    ]
    hooks = kubernetes("helm", "get", "hooks", "facesr", "--namespace", name).stdout
    kubernetes(
        "kubectl", "--namespace", name, "create", "-f", "-", stdin=f"{yaml.safe_dump_all(pods)}{hooks}"
    )
    for container in (
        it
        for pod in get("pods")["items"]
        for it in pod["spec"]["containers"] + pod["spec"].get("initContainers", [])
    ):
        assert container["securityContext"]["readOnlyRootFilesystem"]
        assert container["resources"]["requests"]


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("gateway.maxStream=3", "maxStream"),
        ("gateway.minReplicas=99", "above its maxReplicas"),
        ("ingress.http.host=faces.example", "tlsSecret"),
        ("settings.tokens=secret", "tokens"),
        ("store.url=/data", "url"),
    ],
)
def test_a_bad_value_is_refused(program, setting, words):
    command = [program("helm"), "template", CHART, "--kube-version=1.34.0", "--set", setting]

    assert words in subprocess.run(command, capture_output=True, text=True).stderr


def test_only_the_gateways_ports_are_open_to_all(program):
    resources = render(program("helm"))
    pods = {name: group["template"] for name, group in ray_groups(resources).items()}
    pods["triton"] = resources["Deployment", "facesr-triton"]["spec"]["template"]

    def selected(labels):
        return {name for name, pod in pods.items() if labels.items() <= pod["metadata"]["labels"].items()}

    policies = [resource["spec"] for (kind, _), resource in resources.items() if kind == "NetworkPolicy"]
    guarded = [(selected(policy["podSelector"]["matchLabels"]), policy["ingress"]) for policy in policies]
    assert set().union(*(names for names, _ in guarded)) == set(pods)
    public = [(names, rule["ports"]) for names, rules in guarded for rule in rules if not rule["from"]]
    assert public == [({"gateway"}, [{"port": 8000}, {"port": 9000}])]
    assert selected(resources["Service", "facesr"]["spec"]["selector"]) == {"gateway"}


def test_the_chart_never_serves_without_a_token(program, monkeypatch):
    """The chart makes a token. If a Secret of the user's own turns out empty, the service does not start."""
    from facesr.serve.app import build

    resources = render(program("helm"))
    config = yaml.safe_load(resources["RayService", "facesr"]["spec"]["serveConfigV2"])
    tokens = base64.b64decode(resources["Secret", "facesr-tokens"]["data"]["tokens"]).decode()
    monkeypatch.setenv("FACESR_TOKENS", "\n")

    assert list(ServiceSettings.of(tokens=tokens).owners.values()) == ["admin"]
    with pytest.raises(SettingsError, match="needs API tokens"):
        build(config["applications"][0]["args"])


def test_versions_and_rays_environment_agree():
    chart, values = (yaml.safe_load((CHART / name).read_text()) for name in ("Chart.yaml", "values.yaml"))
    given = yaml.safe_load((CHART / "files" / "ray-environment.yaml").read_text()) | {
        "RAY_AUTH_MODE": "token"
    }

    assert chart["appVersion"] == facesr.__version__
    assert values["ray"]["version"] == version("ray")
    assert (environment.REQUIRED | environment.TUNED).items() <= given.items()


def test_each_alert_fires_and_clears(program):
    tests = ROOT / "deploy" / "monitoring" / "alerts.test.yaml"

    subprocess.run([program("promtool"), "test", "rules", tests], check=True)

    names = re.findall(r"alert: (\w+)", (CHART / "files" / "alerts.yaml").read_text())
    assert names == re.findall(r'alertname="(\w+)"', tests.read_text())


def test_the_dashboard_is_current():
    built = subprocess.check_output(
        [sys.executable, ROOT / "deploy" / "monitoring" / "dashboard.py"], text=True
    )

    assert built == (CHART / "files" / "dashboard.json").read_text()


def test_the_compose_file_is_valid_and_stays_on_loopback(program):
    command = [program("docker-compose"), "--file", ROOT / "deploy" / "compose" / "compose.yaml", "config"]

    composed = subprocess.check_output(command, env={"FACESR_TOKENS": "a:b", "GRAFANA_PASSWORD": "c"})

    tokenless = subprocess.run(command, env={"GRAFANA_PASSWORD": "c"}, capture_output=True, text=True)
    assert (tokenless.returncode, "FACESR_TOKENS" in tokenless.stderr) == (1, True)
    services = yaml.safe_load(composed)["services"].values()
    assert {port["host_ip"] for service in services for port in service.get("ports", [])} == {"127.0.0.1"}
    bound = [
        volume["source"] for service in services for volume in service["volumes"] if volume["type"] == "bind"
    ]
    assert len(bound) == sum(Path(source).is_file() for source in bound) == 5


@pytest.mark.may_skip
@pytest.mark.skipif("FACESR_TEST_IMAGES" not in os.environ, reason="set FACESR_TEST_IMAGES; it takes minutes")
@pytest.mark.parametrize("image", ["service", "triton"])
def test_an_images_install_steps_work_in_a_clean_environment(tmp_path, image):
    source, prefix = tmp_path / "source", tmp_path / "facesr"
    source.mkdir()
    kept = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    subprocess.run(["cp", "-r", *kept, source], cwd=ROOT, check=True)
    dockerfile = (ROOT / "deploy" / "docker" / f"{image}.Dockerfile").read_text().replace("\\\n", "")
    # Steps that change the system, or load the base image's TensorRT, need the image itself.
    steps = [
        it
        for it in re.findall(r"^RUN (.+)", dockerfile, re.MULTILINE)
        if not re.search("apt-get|/usr/local", it)
    ]

    variables = os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "TRT_VERSION": "11.4.0.106-1+cuda13.5",
        "UV_PYTHON_DOWNLOADS": "never",
    }
    for step in steps:
        subprocess.run(
            step.replace("/opt/facesr", str(prefix)), shell=True, cwd=source, env=variables, check=True
        )

    subprocess.run(
        [prefix / "bin" / "facesr", "export", "--configs", "--out", "models"]
        if image == "triton"
        else [prefix / "bin" / "python", "-c", "import facesr.serve.app"],
        cwd=tmp_path,
        check=True,
    )
    assert "Found 2 faces" in subprocess.check_output(
        [prefix / "bin" / "facesr", "demo"], cwd=tmp_path, text=True
    )
