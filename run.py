"""Installs what a command needs into a virtual environment beside this file, then runs the command.

python3 run.py                                the demo
python3 run.py restore door.mp4 --out case/   any facesr command
python3 run.py test                           the tests; further words go to pytest

`.venv` belongs to the Python that runs this file. Ray and a few other libraries have no wheels for anything
newer than Python 3.14, so on a newer Python the commands that need them use `.venv-3.14`.
"""

import sys

# This file keeps to old syntax, so that an old Python gets as far as this message.
if sys.version_info < (3, 14):
    sys.exit(f"facesr needs Python 3.14 or later, and this is {sys.version.split()[0]}; see python.org.")

import hashlib
import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parent
OWN_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"
RAY_VERSION = "3.14"
EXTRAS_BY_COMMAND = {
    "evaluate": "compare,train",
    "export": "train",
    "node": "serve",
    "serve": "serve",
    "stream": "client",
    "test": "dev",
    "train": "train",
}
EXTRAS_ON_RAY_VERSION = {"dev", "serve", "tensorrt", "train"}
PUBLISHED_WITHOUT_WHEELS = "cpbd,face-recognition-models,tensorrt,tensorrt-cu13,tensorrt-cu13-libs"
"""pip may unpack the source archives of these alone. They hold data or plain Python, and compile nothing."""
RECEIPT = "installed.txt"
"""This file lists what an environment holds. It is absent while pip works, so a half-made one has none."""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def output_of(*command: str) -> str | None:
    """Return what the command prints, or None if it is missing or fails."""
    try:
        # In this folder, pyenv's `python3.14` follows .python-version.
        result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, errors="replace")
    except OSError:
        return None
    return None if result.returncode else result.stdout.strip()


def version_of(*python: str) -> str | None:
    return output_of(*python, "-I", "-S", "-c", "import sys; print('%d.%d' % sys.version_info[:2])")


def python_in(venv: Path) -> str:
    return str(venv / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))


def is_whole(venv: Path, version: str) -> bool:
    return (venv / RECEIPT).exists() and version_of(python_in(venv)) == version


def create(venv: Path, version: str, *python: str) -> None:
    if venv.exists():
        say(f"Making {venv} again, because it is half made or from another Python.")
    if output_of(*python, "-m", "venv", "--clear", str(venv)) is None:
        sys.exit(
            f"Python {version} could not make {venv}. Check that the folder can be written, "
            f"and on Debian or Ubuntu install python{version}-venv."
        )
    (venv / RECEIPT).touch()


def install(venv: Path, name: str, *requirement: str) -> bool:
    """Run pip, unless `name` is installed from today's pinned versions. Return whether it is there."""
    pins = b"".join((ROOT / file).read_bytes() for file in ("constraints.txt", "pyproject.toml"))
    fingerprint = hashlib.sha256(os.fsencode(ROOT) + pins).hexdigest()
    installed = [line for line in (venv / RECEIPT).read_text().splitlines() if line.startswith(fingerprint)]
    if f"{fingerprint} {name}" in installed:
        return True
    say(f"Installing {name} into {venv}. This happens once, and can take a few minutes.")
    pip = [python_in(venv), "-I", "-m", "pip", "install", "--quiet", "--quiet"]
    pip += ["--only-binary", ":all:", "--no-binary", PUBLISHED_WITHOUT_WHEELS]
    (venv / RECEIPT).unlink()
    status = subprocess.call([*pip, "--constraint", "constraints.txt", *requirement], cwd=ROOT, stdout=2)
    if status == 0:
        installed.append(f"{fingerprint} {name}")
    # pip downloads everything before it changes anything. So when it gives up, as it does offline,
    # what was there still works. When it is killed, that may not.
    if status >= 0:
        (venv / RECEIPT).write_text("\n".join(installed))
    return status == 0


def own_venv() -> Path:
    venv = ROOT / ".venv"
    if not is_whole(venv, OWN_VERSION):
        create(venv, OWN_VERSION, sys.executable)
    return venv


def ray_venv() -> Path | None:
    """Return an environment on Ray's version of Python, or None if no such Python can be had."""
    if OWN_VERSION == RAY_VERSION:
        return own_venv()
    venv = ROOT / f".venv-{RAY_VERSION}"
    if not is_whole(venv, RAY_VERSION):
        python = next((each for each in ray_pythons() if version_of(*each) == RAY_VERSION), None)
        if not python:
            return None
        create(venv, RAY_VERSION, *python)
    return venv


def ray_pythons() -> Iterator[list[str]]:
    """Yield commands that may start Ray's version of Python. A download by uv is the last resort."""
    yield [f"python{RAY_VERSION}"]
    yield ["py", f"-{RAY_VERSION}"]
    venv = own_venv()
    if not install(venv, "uv", "uv"):
        return
    uv = [python_in(venv), "-I", "-m", "uv", "python"]
    find = [*uv, "find", "--no-project", "--system", RAY_VERSION]
    if not output_of(*find):
        say(f"Asking uv to download Python {RAY_VERSION}.")
        output_of(*uv, "install", "--no-bin", "--no-registry", RAY_VERSION)
    found = output_of(*find)
    if found:
        yield [found]


def prepare(command: str, arguments: list[str]) -> Path:
    """Return an environment that has all that the command needs."""
    extras = EXTRAS_BY_COMMAND.get(command, "")
    if command == "export" and "--tensorrt" in arguments:
        extras = "tensorrt"
    venv = ray_venv() if EXTRAS_ON_RAY_VERSION & set(extras.split(",")) else own_venv()
    if not venv:
        advice = f"install Python {RAY_VERSION} from python.org or your package manager"
        if command != "test":
            sys.exit(f"`{command}` needs libraries that have no build for Python {OWN_VERSION}; {advice}.")
        say(f"Leaving out the tests of the service and of research; to run them too, {advice}.")
        venv, extras = own_venv(), "test"
    suffix = f"[{extras}]" if extras else ""
    if not install(venv, f"facesr{suffix}", "--editable", f".{suffix}"):
        sys.exit("pip failed, as it says above. It needs the network, and wheels for this system.")
    return venv


@contextmanager
def setup_lock() -> Iterator[None]:
    """Keep a second run.py from mistaking an environment that is being made for a half-made one."""
    with (ROOT / "constraints.txt").open("rb") as file:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):  # Some network file systems have no locks.
                fcntl.flock(file, fcntl.LOCK_EX)
        yield


def main(command: str = "demo", *arguments: str) -> None:
    try:
        with setup_lock():
            python = python_in(prepare(command, list(arguments)))
    except KeyboardInterrupt:
        sys.exit(130)
    if command == "test":
        os.chdir(ROOT)
    words = [python, "-m", *(["pytest"] if command == "test" else ["facesr", command]), *arguments]
    if os.name != "nt":
        os.execv(python, words)
    # Windows cannot replace a process. Ctrl-C is left for the child to handle.
    signal.signal(signal.SIGINT, lambda *_: None)
    sys.exit(subprocess.call(words))


if __name__ == "__main__":
    main(*sys.argv[1:])
