"""A run that is killed, hung up on or out of disk space loses no face, as a user sees it."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

import facesr
from facesr.cases.folder import read_manifest
from facesr.cases.journalled_folder import write_report
from facesr.core.errors import OutputError
from facesr.demo.scene import Walker
from footage import EILEEN, GRACE, film, write_video
from loadtest.processes import wait_for


@contextmanager
def started(*words, before=()):
    command = [*before, sys.executable, "-m", "facesr", *map(str, words)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def pictures_are_on_record(folder):
    listed = {path for face in read_manifest(folder).faces for path in face.images.paths}
    return contents(folder).keys() == listed | {"manifest.json", "report.html"}


@pytest.fixture
def busy_camera(tmp_path, cameras):
    """Two people pass in turn, again and again."""
    walkers = [
        Walker(EILEEN, (0, 40, 60, 30), (0.9, 130, 60, 34)),
        Walker(GRACE, (0.5, 280, 130, 30), (1.4, 190, 130, 34)),
    ]
    clip = write_video(tmp_path / "loop.mp4", film(walkers, 2), g="10", bf="0")
    with cameras.camera(clip) as camera:
        yield camera


def test_a_killed_camera_run_becomes_an_unfinished_result(cli, tmp_path, busy_camera):
    case = tmp_path / "case"
    with started("restore", busy_camera.url, "--out", case):
        wait_for(lambda: (case / "faces" / "1-002-fused.png").exists(), "two faces")

    again, unopened = (
        cli("restore", busy_camera.url, "--out", case),
        cli("verify", case, "--source", "loop.mp4"),
    )
    result = cli("report", case)

    assert all((it.returncode, "facesr report" in it.stderr) == (1, True) for it in (again, unopened))
    assert (result.returncode, "unfinished" in result.stdout) == (0, True)
    manifest = read_manifest(case)
    assert (manifest.unfinished, len(manifest.faces) >= 2, pictures_are_on_record(case)) == (True, True, True)
    assert "may be missing" in manifest.sources[0].ended_early
    assert manifest.sources[0].frames > max(face.anchor for face in manifest.faces)


def test_a_hang_up_ends_a_camera_run_as_ctrl_c_does(tmp_path, busy_camera):
    case = tmp_path / "case"
    with started("restore", busy_camera.url, "--out", case, before=["env", "--default-signal=HUP"]) as run:
        wait_for(lambda: any(case.glob("faces/*")), "a face")
        run.send_signal(signal.SIGHUP)
        assert run.wait(60) == 0

    manifest = read_manifest(case)
    assert (manifest.unfinished, manifest.sources[0].ended_early) == (False, "stopped on request")
    assert manifest.faces
    assert pictures_are_on_record(case)


def test_a_camera_run_that_fills_the_disk_says_so_and_keeps_its_faces(cli, tmp_path, busy_camera):
    private_mounts = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.call(
        [*private_mounts, "mount", "-t", "tmpfs", "disk", tmp_path]
    ):
        pytest.skip("needs a mount namespace")
    script = (
        'mkdir disk && mount -t tmpfs -o size=160k disk disk && "$@"; code=$?; cp -r disk/case .; exit $code'
    )

    result = cli(
        "restore", busy_camera.url, "--out", "disk/case", before=[*private_mounts, "sh", "-c", script, "-"]
    )

    (line,) = result.stderr.splitlines()
    assert (result.returncode, "No space left" in line, "faces so far are kept" in line) == (1, True, True)
    manifest = read_manifest(tmp_path / "case")
    assert (manifest.unfinished, "No space left" in manifest.sources[0].ended_early) == (True, True)
    assert manifest.faces
    assert pictures_are_on_record(tmp_path / "case")


@pytest.fixture(scope="module")
def exports(tmp_path_factory, walk):
    """A short file, a long one with people at its boundaries, and a short one. And their result."""
    folder = tmp_path_factory.mktemp("exports")
    walkers = [Walker(GRACE, (0, 260, 60, 30), (150, 270, 64, 34))]
    walkers += [
        Walker(EILEEN, (start_s, 40, 90, 30), (start_s + 4, 160, 100, 36)) for start_s in range(8, 85, 10)
    ]
    write_video(folder / "b.mp4", film(walkers, 150, 10), 10, g="10")
    for name in ("a.mp4", "c.mp4"):
        write_video(folder / name, walk)
    manifest = facesr.restore(folder, case := tmp_path_factory.mktemp("whole"))
    assert len(manifest.faces) == len(walkers) + 2
    return folder, contents(case)


def interrupted(footage, case):
    """Interrupt a run from Python, as Ctrl-C does, once it has five faces."""

    def interrupt(progress):
        if progress.faces >= 5:
            raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch:
        # On one core the long file is still being read when its first faces are on record.
        patch.setattr(os, "process_cpu_count", lambda: 1)
        with pytest.raises(KeyboardInterrupt):
            facesr.restore(footage, case, on_progress=interrupt)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP, signal.SIGKILL])
def test_the_same_command_goes_on_to_the_same_result(cli, tmp_path, exports, program, number):
    case, one_core = tmp_path / "case", [program("taskset"), "-c", str(min(os.sched_getaffinity(0)))]
    with started("restore", exports[0], "--out", case, before=[*one_core, "env", "--default-signal"]) as run:
        wait_for(
            lambda: (case / "faces" / "2-005-fused.png").exists(), "faces past a checkpoint", every_s=0.005
        )
        run.send_signal(number)
        assert run.wait(60) != 0
        assert number == signal.SIGKILL or "the same command goes on" in run.stderr.read()
    early = {path: path.stat().st_mtime_ns for path in case.glob("faces/?-00[12]-*") if path.name[0] != "3"}

    assert cli("restore", exports[0], "--out", case).returncode == 0

    assert contents(case) == exports[1]
    assert len(early) == 6
    assert early == {path: path.stat().st_mtime_ns for path in early}


def test_a_face_that_was_revised_in_the_unfinished_result_outlasts_the_rest_of_the_run(tmp_path, exports):
    interrupted(exports[0], tmp_path)
    unfinished = write_report(tmp_path)
    face = unfinished.faces[0]
    revised = facesr.revise(tmp_path, exports[0], facesr.Choice(face=face.id, anchor=face.frames[-1].index))

    manifest = facesr.restore(exports[0], tmp_path)

    assert ["may be missing" in str(source.ended_early) for source in unfinished.sources[:2]] == [False, True]
    assert (unfinished.unfinished, manifest.unfinished) == (True, False)
    assert manifest.faces == [
        *facesr.Manifest.model_validate_json(exports[1]["manifest.json"]).faces,
        revised,
    ]
    assert pictures_are_on_record(tmp_path)


def test_another_run_does_not_take_over_an_interrupted_one(tmp_path, exports):
    footage = shutil.copytree(exports[0], tmp_path / "footage")
    interrupted(footage, case := tmp_path / "case")
    before = contents(case)

    with pytest.raises(OutputError, match="interrupted run with other settings"):
        facesr.restore(footage, case, facesr.Settings(min_score=0.6))
    shutil.copy(footage / "b.mp4", footage / "a.mp4")
    with pytest.raises(OutputError, match="interrupted run with other inputs"):
        facesr.restore(footage, case)

    assert contents(case) == before


def test_the_pictures_of_an_interrupted_run_among_the_footage_are_not_footage(tmp_path, exports):
    footage = shutil.copytree(exports[0], tmp_path / "footage")
    interrupted(footage, footage / "case")

    facesr.restore(footage, footage / "case")

    assert contents(footage / "case") == exports[1]
