"""A result says which faces look like one person, and sets aside what is no face."""

import json

import pytest

import facesr
from driving import engine
from facesr.cases.batch import Hooks
from facesr.cases.folder import read_manifest, write_result
from facesr.cases.manifest import Choice, PersonRecord
from facesr.cases.restoring import restore_sources
from facesr.demo.scene import Walker
from facesr.video.inputs import find_sources
from footage import EILEEN, GRACE, WALKER, film, shows, write_video


def passing(person, start_s, y=90):
    return Walker(person, (start_s, 90, y, 40), (start_s + 0.8, 150, y, 44))


@pytest.fixture(scope="module")
def two_cameras(tmp_path_factory):
    """Eileen passes the first camera twice, and the second once, after Grace."""
    folder = tmp_path_factory.mktemp("cameras")
    write_video(folder / "a.mp4", film([passing(EILEEN, 0), passing(EILEEN, 4)], 5, 10), 10)
    write_video(folder / "b.mp4", film([passing(GRACE, 0), passing(EILEEN, 4, 100)], 5, 10), 10)
    return folder


def test_appearances_are_grouped_across_time_and_sources(restore, two_cameras):
    manifest = restore(two_cameras)

    assert [sorted(person.faces) for person in manifest.people] == [["1-001", "1-002", "2-002"], ["2-001"]]
    report = (restore.out / "report.html").read_text()
    assert (
        report.index("This grouping is a suggestion")
        < report.index("Person p-002")
        < report.index("<h2>Sources")
    )
    assert facesr.verify(restore.out, two_cameras).differences == []


def test_verify_refuses_other_groups(restore, two_cameras):
    manifest = restore(two_cameras)
    everyone = [PersonRecord(id="p-001", faces=[face.id for face in manifest.faces])]

    for people, words in (everyone, "other groups"), (manifest.people[:1], "exactly one"), (None, "lacks"):
        write_result(restore.out, manifest.model_copy(update={"people": people}))
        (difference,) = facesr.verify(restore.out, two_cameras).differences
        assert words in difference


def test_a_revised_face_is_its_owners_and_a_drawn_one_is_a_new_person(restore, clip):
    (face,) = restore(clip).faces

    facesr.revise(restore.out, clip, Choice(face=face.id, anchor=face.frames[-1].index))
    facesr.revise(restore.out, clip, Choice(box=WALKER.box(0.4).tolist(), frame=10))

    assert [person.faces for person in read_manifest(restore.out).people] == [["1-001", "m-001"], ["m-002"]]
    assert facesr.verify(restore.out, clip).differences == []


def test_a_long_absence_is_on_record(restore, tmp_path):
    there = film([Walker(EILEEN, (0, 100, 90, 40), (3, 130, 90, 40))], 3, 10)
    video = write_video(tmp_path / "hidden.mp4", there[:10] + film([], 1.2, 10) + there[22:], 10)

    (face,) = restore(video).faces

    (absence,) = face.absences
    assert (absence.from_time_s, absence.to_time_s) == pytest.approx((0.9, 2.3), abs=0.25)
    assert ", but not from 0:00:00." in (restore.out / "report.html").read_text()


def test_a_find_that_fails_the_second_opinion_is_kept_apart(tmp_path, clip, monkeypatch):
    real, settings, out = engine().embed, facesr.Settings(), tmp_path / "out"
    monkeypatch.setattr(engine(), "embed", lambda crops: [it._replace(face_score=0.1) for it in real(crops)])

    manifest = restore_sources(find_sources(clip, settings), out, engine(), settings, Hooks())

    (find,) = manifest.doubtful
    assert (manifest.faces, manifest.people, find.images.restored) == ([], [], None)
    assert shows(find, WALKER)
    assert (
        out / json.loads((out / "manifest.json").read_text())["doubtful"][0]["images"]["original"]
    ).is_file()
    assert find.images.original in (out / "report.html").read_text().partition("<details>")[2]
    assert any("doubtful" in it for it in facesr.verify(out, clip).differences), (
        "the real embedder sees a face"
    )
