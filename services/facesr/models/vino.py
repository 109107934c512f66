"""The only import of OpenVINO."""

import sys

# Importing OpenVINO sends an analytics event unless this module cannot be imported.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]

import openvino  # noqa: E402

__all__ = ["openvino"]
