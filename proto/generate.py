"""Writes the Python stubs: `python proto/generate.py [FOLDER]`. A test checks that they are current."""

import subprocess
import sys
from pathlib import Path

PROTO = Path(__file__).resolve().parent

if __name__ == "__main__":
    out = Path(sys.argv[1]).resolve() if sys.argv[1:] else PROTO.parent / "services"
    targets = [f"--{kind}_out={out}" for kind in ("python", "pyi", "grpc_python")]
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "--proto_path=."]
    subprocess.run([*protoc, *targets, "facesr/v1/faces.proto"], cwd=PROTO, check=True)
