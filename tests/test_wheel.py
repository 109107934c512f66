"""The wheel holds all that a run needs."""

import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from facesr.models.catalogue import SHIPPED


def test_the_wheel_runs_outside_the_checkout(cli, tmp_path):
    (wheel,) = WheelBuilder(str(Path(__file__).parents[1])).build(
        directory=str(tmp_path), versions=["standard"]
    )
    with zipfile.ZipFile(wheel) as archive:
        # `python -m` looks in the working folder first.
        archive.extractall(tmp_path)
    locate = [sys.executable, "-c", "from facesr.models.catalogue import repository; print(repository())"]

    repository = Path(subprocess.check_output(locate, cwd=tmp_path, text=True).strip())

    assert repository.is_relative_to(tmp_path.resolve())
    shipped = {folder for by_name in SHIPPED.values() for folder in by_name.values()}
    assert {path.parts[-3] for path in repository.glob("*/1/model.onnx")} == shipped
    assert {path.parts[-2] for path in repository.glob("*/README.md")} == shipped
    assert "Found 2 faces" in cli("demo").stdout
