"""The import path of the application, which a Serve config gives as `facesr.serve.app:build`."""

from facesr.serve.ray.application import build

__all__ = ["build"]
