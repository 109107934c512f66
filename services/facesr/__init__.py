"""facesr: one faithful, sharper still of each face in poor CCTV video."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.6.0"

if TYPE_CHECKING:
    from facesr.cases.manifest import Choice, Manifest
    from facesr.cases.restoring import restore
    from facesr.cases.revising import revise
    from facesr.cases.verifying import verify
    from facesr.comparison.compare import compare
    from facesr.core.errors import FacesrError
    from facesr.core.settings import Settings
    from facesr.detection.finder import FaceFinder, detect
    from facesr.enhancement.video import enhance
    from facesr.upscaling.folders import upscale
    from facesr.upscaling.methods import upscaler
    from facesr.video.reconnect import ReconnectPolicy

__all__ = [
    "Choice",
    "FaceFinder",
    "FacesrError",
    "Manifest",
    "ReconnectPolicy",
    "Settings",
    "compare",
    "detect",
    "enhance",
    "restore",
    "revise",
    "upscale",
    "upscaler",
    "verify",
]

_HOMES = {
    "FaceFinder": "detection.finder",
    "detect": "detection.finder",
    "upscaler": "upscaling.methods",
    "restore": "cases.restoring",
    "revise": "cases.revising",
    "upscale": "upscaling.folders",
    "verify": "cases.verifying",
    "FacesrError": "core.errors",
    "Choice": "cases.manifest",
    "Manifest": "cases.manifest",
    "ReconnectPolicy": "video.reconnect",
    "Settings": "core.settings",
    "compare": "comparison.compare",
    "enhance": "enhancement.video",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `facesr --help` does not wait for OpenCV and OpenVINO.
    if name not in _HOMES:
        raise AttributeError(f"module 'facesr' has no attribute '{name}'")
    return getattr(import_module(f"facesr.{_HOMES[name]}"), name)
