import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from itertools import count
from pathlib import Path

import pytest
from hypothesis import settings

import facesr
from footage import EILEEN, film, posing, write_video
from rtsp_server import rtsp_server

pytest.register_assert_rewrite("camera_contract")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.register_profile("thorough", settings.get_profile("seeded"), max_examples=600)
settings.load_profile("seeded")

STRICT = "FACESR_TEST_STRICT" in os.environ
"""CI installs all that the tests need, so there a skipped test is a failure."""

# These need the `dev` extra, which Python 3.15 cannot install.
collect_ignore = [] if STRICT or find_spec("ray") else ["models/test_engines.py", "research", "serve"]


@pytest.fixture(scope="session", autouse=True)
def own_state_folder(tmp_path_factory):
    """Keep the token that a service makes out of the developer's home folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session")
def walk():
    """One second of one person."""
    return film()


@pytest.fixture(scope="session")
def portrait():
    return posing(EILEEN)[0]


@pytest.fixture(scope="session")
def clip(tmp_path_factory, walk):
    return write_video(tmp_path_factory.mktemp("clip") / "door.mp4", walk)


@pytest.fixture
def restore(tmp_path):
    """Runs the main job into a new folder, which is then `restore.out`."""
    numbers = count()

    def run(inputs, **values):
        run.out = tmp_path / f"out{next(numbers)}"
        return facesr.restore(inputs, run.out, facesr.Settings(**values))

    return run


@pytest.fixture
def cli(tmp_path):
    def run(*words, before=()):
        command = [*before, sys.executable, "-m", "facesr", *map(str, words)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)

    return run


@pytest.fixture(scope="session")
def program():
    """Skips a test whose program is not installed."""
    return lambda name: shutil.which(name) or pytest.skip(f"needs {name}")


@pytest.fixture(scope="session")
def loop_clip(tmp_path_factory, walk):
    """One person, who walks there and back."""
    return write_video(tmp_path_factory.mktemp("loop") / "loop.mp4", walk + walk[::-1], g="10", bf="0")


@pytest.fixture(scope="session")
def cameras(tmp_path_factory, program):
    with rtsp_server(program("mediamtx"), tmp_path_factory.mktemp("rtsp")) as server:
        yield server


@pytest.fixture
def camera(cameras, loop_clip):
    with cameras.camera(loop_clip) as started:
        yield started


@pytest.fixture(scope="session")
def test_data():
    if "FACESR_TEST_DATA" not in os.environ:
        pytest.skip("set FACESR_TEST_DATA to the folder of test sets")
    return Path(os.environ["FACESR_TEST_DATA"])


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Give each of three workers its own servers. Two of them mostly wait, so two cores are enough."""
    for item in items:
        if "service" in item.fixturenames:
            group = "the shared service"
        else:
            group = "other services" if item.path.parent.name == "serve" else "no service"
        item.add_marker(pytest.mark.xdist_group(group))


def _fail_if_skipped(report):
    if STRICT and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"{report.longrepr[2]} (FACESR_TEST_STRICT is set)"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    # The test sets are not in the repository, so CI cannot install them.
    lacks_data = "test_data" in item.fixturenames and "FACESR_TEST_DATA" not in os.environ
    return report if lacks_data or item.get_closest_marker("may_skip") else _fail_if_skipped(report)
