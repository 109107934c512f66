"""`run.py` with real interpreters and real pip, offline, on a tiny project that stands in for facesr."""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the tests link interpreters into a PATH")

PYPROJECT = """
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
"""
BUILD_BACKEND = """
import os, pathlib, zipfile

def build_editable(folder, *_, **__):
    needs = pathlib.Path("needs").read_text()
    info, wheel = "facesr-1.dist-info", "facesr-1-py3-none-any.whl"
    with zipfile.ZipFile(f"{folder}/{wheel}", "w") as archive:
        archive.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\\nName: facesr\\nVersion: 1\\n{needs}")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        archive.writestr(f"{info}/RECORD", "")
        archive.writestr("facesr.pth", os.getcwd())
    return wheel
"""
REPORTER = """
import pathlib, sys
version = "%d.%d" % sys.version_info[:2]
print(pathlib.Path(__file__).stem, version, pathlib.Path(sys.prefix).name, *sys.argv[1:])
"""


class Checkout:
    """Its `facesr` and `pytest` print their name, their Python, their environment and their arguments."""

    def __init__(self, folder):
        self.root, self.bin, self.packages = folder / "a checkout", folder / "bin", folder / "packages"
        for each in (self.root, self.bin, self.packages):
            each.mkdir()
        shutil.copy(Path(__file__).parents[1] / "run.py", self.root)
        files = {
            "pyproject.toml": PYPROJECT,
            "backend.py": BUILD_BACKEND,
            "constraints.txt": "",
            "needs": "",
            "facesr.py": REPORTER,
            "pytest.py": REPORTER,
        }
        for name, text in files.items():
            (self.root / name).write_text(text)

    def run(self, *words, python=sys.executable):
        environment = {
            "PATH": str(self.bin),
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_NO_INDEX": "1",
            "PIP_NO_CACHE_DIR": "1",
            "PIP_FIND_LINKS": self.packages.as_uri(),
        }
        command = [python, self.root / "run.py", *words]
        return subprocess.run(command, cwd=self.bin, env=environment, capture_output=True, text=True)


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


@pytest.fixture
def interpreter(program):
    """Return the real file behind `python3.N`, which may be a shim."""

    def find(version):
        ask = [program(f"python{version}"), "-c", "import os, sys; print(os.path.realpath(sys.executable))"]
        found = subprocess.run(ask, capture_output=True, text=True).stdout.strip()
        return found or pytest.skip(f"needs python{version}")

    return find


def test_a_half_made_environment_is_made_again_and_then_reused(checkout):
    leftover = checkout.root / ".venv" / "bin" / "leftover"
    leftover.parent.mkdir(parents=True)
    leftover.touch()

    first, second = checkout.run(), checkout.run("restore", "a b.mp4")

    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    assert first.stdout == f"facesr {version} .venv demo\n"
    assert not leftover.exists()
    assert (second.stdout, second.stderr) == (f"facesr {version} .venv restore a b.mp4\n", "")


def test_a_library_with_no_wheel_is_not_built(checkout, tmp_path):
    source, built = tmp_path / "native-1", tmp_path / "built"
    source.mkdir()
    shutil.copy(checkout.root / "pyproject.toml", source)
    (source / "backend.py").write_text(f"open({str(built)!r}, 'w')")
    with tarfile.open(checkout.packages / "native-1.tar.gz", "w:gz") as archive:
        archive.add(source, source.name)
    (checkout.root / "needs").write_text("Requires-Dist: native\n")

    result = checkout.run()

    assert result.returncode == 1
    assert "No matching distribution found for native" in result.stderr
    assert not built.exists()


def test_with_only_python_315_all_but_the_service_runs(checkout, interpreter):
    python = interpreter("3.15")

    restore, serve, test = (checkout.run(word, python=python) for word in ("restore", "serve", "test"))

    assert restore.stdout == "facesr 3.15 .venv restore\n"
    assert (serve.returncode, serve.stdout) == (1, "")
    assert "install Python 3.14" in serve.stderr.splitlines()[-1]
    assert test.stdout == "pytest 3.15 .venv\n"
    assert "Leaving out the tests of the service" in test.stderr


def test_each_command_gets_an_environment_of_the_right_python(checkout, interpreter):
    older, newer = interpreter("3.14"), interpreter("3.15")
    (checkout.bin / "python3.14").symlink_to(older)

    assert checkout.run("serve", python=older).stdout == "facesr 3.14 .venv serve\n"
    assert checkout.run("restore", python=newer).stdout == "facesr 3.15 .venv restore\n"
    assert checkout.run("serve", python=newer).stdout == "facesr 3.14 .venv-3.14 serve\n"
