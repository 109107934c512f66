"""Sets up `.venv` beside this file when it has to, then runs facesr or its tests.

python3 run.py                                the demo
python3 run.py restore door.mp4 --out case/   any facesr command
python3 run.py test                           the tests; further words go to pytest
"""

import hashlib
import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
EXTRAS = {
    **dict.fromkeys(["train", "export"], "[train]"),
    "evaluate": "[compare,train]",
    "compare": "[compare]",
    **dict.fromkeys(["serve", "node"], "[serve]"),
    "stream": "[client]",
}


def set_up(extras: str) -> None:
    constraints = ROOT / "constraints.txt"
    wanted = hashlib.sha256(
        os.fsencode(ROOT) + constraints.read_bytes() + (ROOT / "pyproject.toml").read_bytes()
    )
    stamp = VENV / f"installed{extras}-{wanted.hexdigest()[:16]}"
    if stamp.exists():
        return
    print(f"Installing into {VENV}. This happens once.", file=sys.stderr)
    if not any(VENV.glob("installed*")):
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    install = [
        "-m",
        "pip",
        "install",
        "--quiet",
        "--constraint",
        constraints.name,
        "--editable",
        f".{extras}",
    ]
    if subprocess.call([PYTHON, *install], cwd=ROOT, stdout=sys.stderr):
        sys.exit("The installation failed; pip's message is above.")
    stamp.touch()


def extras_for(words: list[str]) -> str:
    if words[:1] == ["export"] and "--tensorrt" in words:
        return "[tensorrt]"
    return EXTRAS.get(words[0], "") if words else ""


def main(words: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("facesr needs Python 3.11 or later.")
    if words[:1] == ["test"]:
        set_up("[dev]")
        os.chdir(ROOT)
        command = [str(PYTHON), "-m", "pytest", *words[1:]]
    else:
        set_up(extras_for(words))
        command = [str(PYTHON), "-m", "facesr", *(words or ["demo"])]
    if os.name != "nt":
        os.execv(PYTHON, command)
    # Ctrl-C is for the command to handle.
    signal.signal(signal.SIGINT, lambda *_: None)
    sys.exit(subprocess.call(command))


if __name__ == "__main__":
    main(sys.argv[1:])
