"""Renders the Helm chart."""

import subprocess
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
CHART = ROOT / "deploy" / "helm" / "facesr"


def render(helm, *arguments):
    """The resources of the release `facesr`, by kind and name."""
    command = [helm, "template", "facesr", CHART, "--kube-version=1.34.0", *arguments]
    resources = filter(None, yaml.safe_load_all(subprocess.check_output(command)))
    return {(resource["kind"], resource["metadata"]["name"]): resource for resource in resources}


def ray_groups(resources):
    cluster = resources["RayService", "facesr"]["spec"]["rayClusterConfig"]
    return {"head": cluster["headGroupSpec"]} | {
        group["groupName"]: group for group in cluster["workerGroupSpecs"]
    }
