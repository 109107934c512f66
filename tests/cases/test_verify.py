"""`verify` accepts what facesr wrote, and refuses a folder in which anything was changed."""

import hashlib
import json
import platform
import shutil
from fnmatch import fnmatch
from functools import cache, reduce
from operator import getitem

import numpy as np
import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo

import facesr
from facesr import Choice
from facesr.cases.folder import read_manifest, write_result
from facesr.core.errors import FacesrError
from facesr.demo.scene import Walker
from facesr.models.local import LocalRuntime
from footage import GRACE, STORED, WALKER, film, write_video

RELEASES = sorted(path.name for path in STORED.iterdir())
LATER = Walker(GRACE, (2.6, 240, 90, 34), (3.6, 170, 80, 38))


@pytest.fixture(scope="module", autouse=True)
def models_loaded_once():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("facesr.pipeline.engine.LocalRuntime", cache(LocalRuntime))
        yield


@pytest.fixture(scope="module")
def two(tmp_path_factory):
    """One person, and later another."""
    return write_video(tmp_path_factory.mktemp("two") / "door.mp4", film([WALKER, LATER], 4))


@pytest.fixture(scope="module")
def honest(tmp_path_factory, two):
    folder = tmp_path_factory.mktemp("honest")
    assert len(facesr.restore(two, folder).faces) == 2
    return folder


@pytest.fixture
def case(tmp_path, honest):
    return shutil.copytree(honest, tmp_path / "case")


def stored_case(release, tmp_path):
    return shutil.copytree(STORED / release / "case", tmp_path / "stored"), STORED / release / "door.mp4"


def forge(folder, change):
    """Change the manifest and its first face, and write the report again to match, as a forger would."""
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest, manifest["faces"][0])
    (folder / "manifest.json").write_text(json.dumps(manifest))
    write_result(folder, read_manifest(folder))


def replace_picture(folder, kind, change):
    """Change the pixels of the first face's picture, and put its label and its hash right."""
    path, info = folder / getattr(read_manifest(folder).faces[0].images, kind), PngInfo()
    with Image.open(path) as image:
        rgb = change(np.array(image))
        for name, text in image.text.items():
            info.add_text(name, text)
    Image.fromarray(rgb).save(path, pnginfo=info)
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    forge(folder, lambda _, face: face.get("sha256") and face["sha256"].update({kind: digest}))


def one_pixel(levels):
    def change(rgb):
        rgb[7, 3, 1] ^= levels
        return rgb

    return change


def from_another_machine(manifest, _):
    manifest["models"][1]["processor"] = "another"


def from_another_search(manifest, _):
    """Make the folder look like one of 0.4.0, whose search is never repeated exactly."""
    manifest["software"]["facesr"], manifest["method"] = "0.4.0", None
    manifest["people"], manifest["models"] = None, manifest["models"][:2]
    for face in manifest["faces"]:
        face["first_seen"] = face["last_seen"] = None


def differences(folder, source):
    return " | ".join(facesr.verify(folder, source).differences)


def test_every_kind_of_source_verifies_under_any_name(tmp_path, restore, walk):
    export = tmp_path / "export"
    export.mkdir()
    write_video(export / "fields.mp4", walk, flags="+ildct+ilme")
    write_video(export / "raw.h264", walk)
    Image.fromarray(walk[3]).save(export / "photo.jpg")
    for number in range(5):
        Image.fromarray(walk[number]).save(export / f"frame{number}.png")
    (export / "frame5.png").write_bytes((export / "frame4.png").read_bytes()[:300])
    restore(export, fps=10, pixel_aspect=1.1)
    (export / "raw.h264").rename(export / "renamed")

    verdict = facesr.verify(restore.out, export)

    assert (verdict.identical, verdict.differences) == (12, [])


def leaves(tree, path=()):
    if isinstance(tree, dict | list):
        for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from leaves(value, (*path, key))
    else:
        yield path, tree


def changed(value):
    if isinstance(value, bool):
        return not value
    return value + "x" if isinstance(value, str) else 1 if value is None else value + 1


def test_each_value_of_a_manifest_is_checked_or_listed_as_unchecked(tmp_path, restore, walk):
    video = write_video(tmp_path / "door.mp4", walk[:8])
    (face,) = restore(video).faces
    folder, passed = restore.out, []
    facesr.revise(folder, video, Choice(face=face.id, anchor=face.frames[-1].index))
    text = (folder / "manifest.json").read_text()

    for path, value in leaves(json.loads(text)):
        # One frame stands for all of a face's frames, and one number for all of a box.
        if any(isinstance(key, int) and key > 0 for key in path[2:]):
            continue
        manifest, name = json.loads(text), ".".join(map(str, path))
        reduce(getitem, path[:-1], manifest)[path[-1]] = changed(value)
        (folder / "manifest.json").write_text(json.dumps(manifest))
        try:
            write_result(folder, read_manifest(folder))
            verdict = facesr.verify(folder, video)
        except FacesrError:
            continue
        if not verdict.differences:
            passed.append(name)
            listed = [field for it in verdict.unchecked for field in it.fields]
            assert any(fnmatch(name, field) or fnmatch(name, f"{field}.*") for field in listed), name

    assert [name for name in passed if name.startswith("faces.") and ".revision." not in name] == []
    assert [name for name in passed if name.startswith("sources.")] == []


@pytest.mark.parametrize("origin", [lambda *_: None, from_another_machine, from_another_search])
@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda _, face: face.update(first_time_s=3600), "first_time_s"),
        (lambda _, face: face.update(last_time_s=3.2), "last_time_s"),
        (lambda manifest, _: manifest["faces"][1].update(first_time_s=0.4), "first_time_s"),
        (lambda _, face: face.update(size_px=face["size_px"] + 5), "size_px"),
        (lambda _, face: face.update(fidelity_db=face["fidelity_db"] + 3), "fidelity_db"),
        (lambda _, face: face["sha256"].pop("fused"), "no SHA-256"),
        (lambda _, face: face.update(sha256={}), "no SHA-256"),
        (lambda _, face: face["frames"][0].update(time_s=9), "not 9.000 s"),
        (lambda _, face: face["frames"][0].update(index=999), "does not have all"),
        (lambda _, face: face["frames"][0].update(crop=[0, 0, 10**6, 10**6]), "not one that facesr makes"),
        (lambda _, face: face["images"].update(fused="../../etc/hostname"), "missing"),
        (lambda _, face: face.update(source="other.mp4"), "not in the manifest"),
        (lambda manifest, _: manifest["sources"][0].update(frames=90), "frames is 90"),
        (lambda manifest, _: manifest["sources"][0].update(sha256=None), "live camera"),
    ],
)
def test_a_changed_record_is_named(case, two, origin, change, words):
    forge(case, origin)
    forge(case, change)

    assert words in differences(case, two)


@pytest.mark.parametrize("origin", [lambda *_: None, from_another_machine, from_another_search])
def test_an_unchanged_record_passes_wherever_it_was_made(case, two, origin):
    forge(case, origin)

    verdict = facesr.verify(case, two)

    assert (verdict.differences, verdict.identical) == ([], 6)


def test_a_time_taken_from_another_person_fails_even_with_her_box(case, two):
    def borrow(manifest, face):
        face.update({name: manifest["faces"][1][name] for name in ("last_time_s", "last_seen")})
        face["frames"][0]["box"][0] += 0.01

    forge(case, from_another_machine)
    forge(case, borrow)

    assert "last_time_s is wrong, because this person is not seen there" in differences(case, two)


def test_an_earlier_releases_record_of_two_people_passes_with_a_warning(case, two):
    def joined(manifest, face):
        later = manifest["faces"].pop()
        face["last_time_s"] = later["last_time_s"]
        for path in later["images"].values():
            (case / path).unlink()

    forge(case, from_another_search)
    forge(case, joined)

    verdict = facesr.verify(case, two)

    assert verdict.differences == []
    assert any("that time may be another person's" in str(it) for it in verdict.unchecked)


def test_a_face_that_was_taken_out_is_missed(case, two):
    for path in case.glob("faces/1-002-*"):
        path.unlink()
    forge(case, lambda manifest, _: manifest["faces"].pop())

    assert "the manifest lacks a face that is there from 2.7" in differences(case, two)


def test_a_picture_that_was_put_in_is_named(case, two):
    shutil.copy(case / "faces/1-001-fused.png", case / "faces/1-003-fused.png")

    assert differences(case, two) == "faces/1-003-fused.png: the manifest does not list this file"


def test_another_restorer_must_be_given(case, two):
    forge(case, lambda manifest, _: manifest["models"][1].update(sha256="0" * 64))

    assert "another restorer" in differences(case, two)


def test_a_changed_pixel_fails_even_with_its_hash_forged(case, two):
    replace_picture(case, "fused", one_pixel(1))

    (difference,) = facesr.verify(case, two).differences

    assert "1 of its pixels differ" in difference
    assert "x 3, y 7" in difference


@pytest.mark.parametrize(("levels", "close"), [(1, 1), (40, 0)])
def test_another_machines_picture_may_differ_only_slightly(case, two, levels, close):
    forge(case, from_another_machine)
    replace_picture(case, "fused", one_pixel(levels))

    verdict = facesr.verify(case, two)

    assert (verdict.close, len(verdict.differences)) == (close, 1 - close)


@pytest.mark.may_skip
@pytest.mark.skipif(platform.machine() != "x86_64", reason="turns off x86 instructions")
def test_an_older_processor_agrees_within_the_tolerance(cli, case, two):
    older = ["env", "ONEDNN_MAX_CPU_ISA=AVX", "OPENCV_CPU_DISABLE=AVX512-SKX,AVX2,FMA3,AVX,FP16"]

    result = cli("verify", case, "--source", two, before=older)

    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith("Verified")


@pytest.mark.parametrize("release", [*RELEASES, None])
def test_a_report_that_names_another_camera_fails(tmp_path, case, two, release):
    folder, video = stored_case(release, tmp_path) if release else (case, two)
    report = folder / "report.html"
    report.write_text(report.read_text().replace("door.mp4", "garage.mp4"))

    assert differences(folder, video).startswith("report.html: ")


def test_the_verdict_lists_what_cannot_be_checked(cli, case, two):
    manifest = json.loads((case / "manifest.json").read_text())
    manifest["faces"][0]["note"] = "the courier"
    (case / "manifest.json").write_text(json.dumps(manifest))

    result = cli("verify", case, "--source", two)

    assert result.returncode == 0
    assert "faces.0.note" in result.stdout.partition("Not checked:")[2]


@pytest.mark.parametrize("release", RELEASES)
def test_a_released_versions_folder_opens_whole(cli, tmp_path, release):
    case, video = stored_case(release, tmp_path)
    before = read_manifest(case).faces
    pictures = {path: path.read_bytes() for path in case.glob("faces/*")}
    assert cli("verify", case, "--source", video).returncode == 0

    facesr.revise(case, video, Choice(face=before[0].id, leave_out=[before[0].frames[0].index]))

    assert cli("report", case).returncode == 0
    assert read_manifest(case).faces[:-1] == before
    assert {path: path.read_bytes() for path in pictures} == pictures
    verdict = facesr.verify(case, video)
    assert verdict.differences == []
    assert verdict.identical + verdict.close + len(verdict.not_rebuilt) == len(pictures) + 3


def test_the_stored_folder_of_0_4_0_has_a_revised_face():
    face, revised = read_manifest(STORED / "0.4.0" / "case").faces

    assert (revised.id, revised.revision.choice.face) == ("m-001", face.id)


def test_the_verdict_says_which_release_rebuilds_a_picture(cli):
    result = cli("verify", STORED / "0.3.0" / "case", "--source", STORED / "0.3.0" / "door.mp4")

    not_rebuilt = result.stdout.partition("Not rebuilt")[2].partition("Not checked")[0]
    assert result.returncode == 0
    assert "1-001-restored.png" in not_rebuilt
    assert "original" not in not_rebuilt
    assert "facesr 0.3.0 rebuilds them" in result.stdout


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("kind", ["original", "fused", "restored"])
def test_another_persons_picture_fails_in_a_released_versions_folder(tmp_path, restore, release, kind):
    case, video = stored_case(release, tmp_path)
    # She stands where the stored face was, so only the face differs.
    twin = write_video(tmp_path / "twin.mp4", film([Walker(GRACE, WALKER.start, WALKER.end)]))
    (face,) = restore(twin).faces
    with Image.open(restore.out / getattr(face.images, kind)) as stranger:
        replace_picture(case, kind, lambda rgb: np.array(stranger.resize(rgb.shape[:2])))

    assert f"1-001-{kind}.png" in differences(case, video)


@pytest.mark.parametrize("release", RELEASES)
def test_a_moved_time_fails_in_a_released_versions_folder(tmp_path, release):
    case, video = stored_case(release, tmp_path)
    forge(case, lambda _, face: face.update(first_time_s=face["first_time_s"] + 3600))

    assert "first_time_s" in differences(case, video)
