"""Each kind of file gives the right faces, and the same ones, through `restore`, `stream` and a job."""

import pytest
from calls import download

import facesr
from facesr.cases.folder import read_manifest
from facesr.client import stream
from footage import WALKER, shows
from kinds import write_ordinary, write_refused
from loadtest.faults import job_in


@pytest.fixture(scope="module")
def export(tmp_path_factory, walk, clip):
    folder = tmp_path_factory.mktemp("export")
    return folder, write_ordinary(folder, walk), write_refused(folder, clip)


@pytest.fixture(scope="module")
def restored(tmp_path_factory, export):
    return facesr.restore(export[0], tmp_path_factory.mktemp("restored"))


@pytest.fixture(scope="module", params=["restore", "stream", "job"])
def manifest(request, tmp_path_factory, service, export, restored):
    out = tmp_path_factory.mktemp(request.param)
    if request.param == "stream":
        return stream(export[0], out, service.client())
    if request.param == "job":
        files = [("files", (path.name, path.read_bytes())) for path in export[0].iterdir()]
        job = service.http.post("/v1/jobs", files=files).raise_for_status().headers["Location"]
        job_in(service, job, "done")
        return read_manifest(download(service, job, out))
    return restored


def faces_of(manifest, name):
    return [face for face in manifest.faces if face.source == name]


def test_each_ordinary_file_gives_the_right_faces(subtests, export, manifest):
    for name, kind in export[1].items():
        with subtests.test(name):
            faces = faces_of(manifest, name)
            assert len(faces) == kind.faces
            assert not kind.fps or all(shows(face, WALKER, kind.fps) for face in faces)
            assert manifest.source(name).model_dump(include=set(kind.source)) == kind.source


def test_each_gives_the_same_record_and_pictures_as_restore(subtests, export, manifest, restored):
    def of(result, name):
        return result.source(name), [
            face.model_dump(exclude={"id", "images"}) for face in faces_of(result, name)
        ]

    for name in export[1]:
        with subtests.test(name):
            assert of(manifest, name) == of(restored, name)


def test_each_unusable_file_is_refused_by_name_with_its_cause(export, manifest):
    errors = {failure.name: failure.error for failure in manifest.failures}

    assert errors.keys() == export[2].keys()
    assert all(f"{name}: " in errors[name] and cause in errors[name] for name, cause in export[2].items())


def test_stream_on_a_disk_that_takes_no_more_leaves_nothing(cli, tmp_path, service, clip, program):
    small_disk = [program("prlimit"), "--fsize=2000", "env", "PYTHONDONTWRITEBYTECODE=1"]

    result = cli("stream", clip, "--server", service.grpc, "--out", "case", before=small_disk)

    assert (result.returncode, "cannot write there" in result.stderr) == (1, True)
    assert not (tmp_path / "case").exists()
