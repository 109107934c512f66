"""facesr: one faithful, sharper still of each face in poor CCTV video."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.4.0"

if TYPE_CHECKING:
    from facesr.api.detecting import FaceFinder, detect
    from facesr.api.methods import upscaler
    from facesr.api.restoring import restore
    from facesr.api.revising import revise
    from facesr.api.upscaling import upscale
    from facesr.api.verifying import verify
    from facesr.errors import FacesrError
    from facesr.record import Choice, Manifest
    from facesr.settings import Settings
    from facesr.tools.compare import compare
    from facesr.tools.enhance import enhance

__all__ = [
    "Choice",
    "FaceFinder",
    "FacesrError",
    "Manifest",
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
    "Choice": "record",
    "FaceFinder": "api.detecting",
    "FacesrError": "errors",
    "Manifest": "record",
    "Settings": "settings",
    "compare": "tools.compare",
    "detect": "api.detecting",
    "enhance": "tools.enhance",
    "restore": "api.restoring",
    "revise": "api.revising",
    "upscale": "api.upscaling",
    "upscaler": "api.methods",
    "verify": "api.verifying",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `facesr --help` does not wait for OpenCV and OpenVINO.
    if name not in _HOMES:
        raise AttributeError(f"module 'facesr' has no attribute '{name}'")
    return getattr(import_module(f"facesr.{_HOMES[name]}"), name)
