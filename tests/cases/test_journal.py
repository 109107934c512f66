"""Wherever the writing of a result folder stops, the faces so far make a result that opens."""

import errno
import hashlib
import os
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driving import as_frames, events_of, faces_in
from facesr.cases.folder import read_manifest
from facesr.cases.journalled_folder import write_report
from facesr.cases.report import render_report
from facesr.cases.result_writer import ResultWriter
from facesr.core.errors import InputError, OutputError
from facesr.core.records import Provenance, SourceRecord
from fuzzing import corruptions

PROVENANCE = Provenance(software={"facesr": "0"}, models=[], settings={})


class Killed(BaseException):
    """The process is gone, so every later write is lost too."""


class StoppingDisk:
    """Counts each change to the file system, and stops at one of them. A write that stops may be partial."""

    def __init__(self, stop_at, share, is_kill):
        self.changes, self._stop_at, self._share, self._is_kill = 0, stop_at, share, is_kill

    def change(self, needs_space=False):
        self.changes += 1
        if self._is_kill and self.changes > self._stop_at:
            raise Killed
        if needs_space and self.changes > self._stop_at:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    @contextmanager
    def installed(self):
        disk, real_open = self, Path.open

        class File:
            def __init__(self, file):
                self._file = file

            def __getattr__(self, name):
                return getattr(self._file, name)

            def __enter__(self):
                return self

            def __exit__(self, *_):
                self._file.close()

            def write(self, data):
                if disk.changes == disk._stop_at:
                    self._file.write(data[: int(len(data) * disk._share)])
                disk.change(needs_space=True)
                return self._file.write(data)

        def open_path(path, mode="r", *arguments, **keywords):
            if "r" in mode:
                return real_open(path, mode, *arguments, **keywords)
            self.change()
            return File(real_open(path, mode, *arguments, **keywords))

        def counted(function):
            return lambda *arguments, **keywords: self.change() or function(*arguments, **keywords)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Path, "open", open_path)
            for name in ("replace", "unlink", "rmdir", "truncate"):
                patch.setattr(os, name, counted(getattr(os, name)))
            yield


@pytest.fixture(scope="module")
def face(walk):
    (found,) = faces_in(events_of(as_frames(walk)))
    return found


def write(folder, face, plan, inputs, on_record):
    """Put each planned face: its source, its number, and whether it is restored. A repeat replaces it."""
    with ResultWriter(folder, PROVENANCE, inputs) as writer:
        for source in (1, 2):
            writer.add_source(source, SourceRecord(name=f"door {source}", kind="camera", width=320))
        for version, (source, number, is_restored) in enumerate(plan):
            pictures = {kind: f"{kind} {version}".encode() * 9 for kind in ("original", "fused", "restored")}
            pictures["restored"] = pictures["restored"] if is_restored else None
            on_record[writer.put_face(source, replace(face, number=number, **pictures)).id] = version
        writer.finish()


def versions_in(folder):
    """Check that the folder is one whole result, and return the version of each face in it."""
    manifest, versions, listed = read_manifest(folder), {}, set()
    assert (folder / "report.html").read_text() == render_report(manifest)
    for face in manifest.faces:
        assert manifest.source(face.source)
        pictures = {kind: (folder / path).read_bytes() for kind, path in face.images if path}
        assert {kind: hashlib.sha256(png).hexdigest() for kind, png in pictures.items()} == face.sha256
        versions[face.id] = int(pictures["original"].rpartition(b" ")[2])
        listed.update(face.images.paths)
    assert {f"faces/{path.name}" for path in (folder / "faces").iterdir()} == listed
    return versions


PLANS = st.lists(st.tuples(st.integers(1, 2), st.integers(1, 2), st.booleans()), min_size=1, max_size=4)


@settings(max_examples=20)
@given(plan=PLANS, share=st.floats(0, 1), is_kill=st.booleans(), inputs=st.sampled_from([None, "files"]))
def test_stopping_at_any_write_leaves_every_face_so_far(
    tmp_path_factory, no_fsync, face, plan, share, is_kill, inputs
):
    home = tmp_path_factory.mktemp("stops")
    with (counter := StoppingDisk(10**6, 0, False)).installed():
        write(home / "whole", face, plan, inputs, expected := {})
    assert versions_in(home / "whole") == expected
    assert sorted(path.name for path in (home / "whole").iterdir()) == [
        "faces",
        "manifest.json",
        "report.html",
    ]

    for stop_at in range(counter.changes):
        folder, on_record = home / str(stop_at), {}
        with StoppingDisk(stop_at, share, is_kill).installed(), suppress(Killed, OutputError):
            write(folder, face, plan, inputs, on_record)
        if not on_record and not (folder / "journal" / "entries.jsonl").exists():
            continue

        manifest = write_report(folder)

        found = versions_in(folder)
        assert all(found[face_id] >= version for face_id, version in on_record.items())
        assert manifest.unfinished or found == expected


@pytest.fixture(scope="module")
def no_fsync():
    """Thousands of folders are written here, and no power is cut."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda _: None)
        yield


def killed_run(folder, face, inputs=None):
    writer = ResultWriter(folder, PROVENANCE, inputs).__enter__()
    writer.add_source(1, SourceRecord(name="door", kind="camera", width=320, duration_s=99))
    writer.add_source(2, SourceRecord(name="yard", kind="camera"))
    writer.put_progress(1, 75)
    for number in (1, 2):
        writer.put_face(1, replace(face, number=number))
    return writer


def test_an_unfinished_result_says_what_is_missing(tmp_path, face):
    killed_run(tmp_path, face)._folder.release()

    manifest = write_report(tmp_path)

    assert manifest.unfinished
    assert (
        manifest.sources[0].ended_early == "the run was interrupted, so faces after 0:01:15.00 may be missing"
    )
    assert [failure.error for failure in manifest.failures] == [
        "yard: not read, because the run was interrupted"
    ]
    assert "This result is unfinished" in (tmp_path / "report.html").read_text()
    assert write_report(tmp_path) == manifest


def test_a_run_that_is_still_writing_is_left_alone(tmp_path, face):
    writer = killed_run(tmp_path, face, "files")

    for use in (lambda: write_report(tmp_path), ResultWriter(tmp_path, PROVENANCE, "files").__enter__):
        with pytest.raises(OutputError, match="another run is still writing"):
            use()

    assert len(writer.finish().faces) == 2


def test_a_picture_that_a_power_cut_took_costs_only_its_own_face(tmp_path, face):
    killed_run(tmp_path, face)._folder.release()
    (tmp_path / "faces" / "1-001-fused.png").write_bytes(b"")

    manifest = write_report(tmp_path)

    assert [face.id for face in manifest.faces] == ["1-002"]
    assert "faces after 0:00:00.00 may be missing" in manifest.sources[0].ended_early


@given(data=st.data())
def test_a_corrupt_journal_is_named_or_gives_whole_faces(tmp_path_factory, face, data):
    folder = tmp_path_factory.mktemp("corrupt")
    killed_run(folder, face)._folder.release()
    journal, pictures = folder / "journal" / "entries.jsonl", set(folder.glob("faces/*"))
    journal.write_bytes(data.draw(corruptions(journal.read_bytes())))

    try:
        manifest = write_report(folder)
    except InputError as error:
        assert "journal" in str(error)  # noqa: PT017
    else:
        assert read_manifest(folder) == manifest
        assert {folder / path for face in manifest.faces for path in face.images.paths} <= pictures
