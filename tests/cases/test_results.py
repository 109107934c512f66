"""A result is never overwritten, and a failed run leaves nothing that looks like one."""

from threading import Event

import pytest

import facesr
from facesr.core.errors import OutputError


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_an_earlier_result_is_left_alone(restore, clip):
    restore(clip)
    before = contents(restore.out)

    with pytest.raises(OutputError, match="already holds a result"):
        facesr.restore(clip, restore.out)

    assert contents(restore.out) == before


def test_a_folder_that_another_run_has_claimed_is_left_alone(tmp_path, clip):
    (tmp_path / "faces").mkdir()
    (tmp_path / "faces" / "mine.png").write_text("keep")

    with pytest.raises(OutputError, match="unfinished run"):
        facesr.restore(clip, tmp_path)

    assert (tmp_path / "faces" / "mine.png").read_text() == "keep"


def test_a_run_that_is_interrupted_before_any_face_takes_back_only_its_own_files(tmp_path, clip):
    def interrupt(progress):
        raise KeyboardInterrupt

    (tmp_path / "notes.txt").write_text("keep")
    (tmp_path / "again.mp4").write_bytes(clip.read_bytes())
    before = contents(tmp_path)

    with pytest.raises(KeyboardInterrupt):
        facesr.restore([clip, tmp_path / "again.mp4"], tmp_path, on_progress=interrupt)

    assert contents(tmp_path) == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["again.mp4", "notes.txt"]


def test_a_stopped_run_keeps_its_faces_and_says_that_it_stopped(tmp_path, clip):
    stop = Event()

    manifest = facesr.restore(
        clip, tmp_path, stop=stop, on_progress=lambda now: now.frames == 15 and stop.set()
    )

    assert len(manifest.faces) == 1
    assert (manifest.sources[0].frames, manifest.sources[0].ended_early) == (15, "stopped on request")


def test_the_report_shows_each_picture(restore, clip):
    (face,) = restore(clip).faces

    report = (restore.out / "report.html").read_text()
    assert all(f'src="./{path}"' in report for _, path in face.images)
    assert "not an identification" in report
    assert "http" not in report
