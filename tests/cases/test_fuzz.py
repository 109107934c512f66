"""Whatever a manifest, a setting or a file holds, the answer is a result or a `FacesrError`."""

import json
import shutil
from contextlib import suppress
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import facesr
from facesr.cases.folder import MANIFEST, read_face_picture, read_manifest
from facesr.cases.report import render_report
from facesr.core.errors import FacesrError
from facesr.models.local import LocalRuntime
from facesr.video.inputs import find_sources
from footage import WALKER, shows, write_video
from fuzzing import NUMBERS, capped, corruptions, mutations


@pytest.fixture(scope="module", autouse=True)
def models_loaded_once():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("facesr.pipeline.engine.LocalRuntime", cache(LocalRuntime))
        yield


@pytest.fixture(scope="module")
def short(tmp_path_factory, walk):
    return write_video(tmp_path_factory.mktemp("short") / "door.mp4", walk[:8])


@pytest.fixture(scope="module")
def case(tmp_path_factory, short):
    folder = tmp_path_factory.mktemp("case")
    return folder, facesr.restore(short, folder)


@given(data=st.data())
def test_a_manifest(tmp_path_factory, case, short, data):
    folder, (face,) = shutil.copytree(case[0], tmp_path_factory.mktemp("fuzz") / "case"), case[1].faces
    (folder / MANIFEST).write_text(json.dumps(data.draw(mutations(case[1].model_dump(mode="json")))))

    for use in (
        lambda: render_report(read_manifest(folder)),
        lambda: [read_face_picture(folder, face, "fused") for face in read_manifest(folder).faces],
        lambda: facesr.verify(folder, short),
        lambda: facesr.revise(folder, short, facesr.Choice(face=face.id, anchor=face.frames[-1].index)),
    ):
        with capped(), suppress(FacesrError):
            assert use() is not None


def run(source, out, **values):
    """Return the result, or None for a refusal, which names its cause and leaves no folder."""
    try:
        with capped():
            manifest = facesr.restore(source, out, facesr.Settings.of(**values))
    except FacesrError as error:
        cause = str(error)
    else:
        assert read_manifest(out) == manifest
        return manifest
    assert cause.startswith(("setting: ", str(source)))
    assert not out.exists()
    return None


NUMERIC = sorted(facesr.Settings.model_fields.keys() - {"detector", "restorer", "embedder"})
HARMLESS = {"fps", "sweep_s", "max_gap_s", "linger_s", "min_restore_px", "max_restore_px"}
"""No value of these can lose the one person in a short, timed clip."""


@given(values=st.dictionaries(st.sampled_from(NUMERIC), NUMBERS | st.floats(0, 1) | st.floats(0), max_size=2))
def test_settings(tmp_path_factory, short, values):
    manifest = run(short, tmp_path_factory.mktemp("fuzz") / "case", **values)

    if manifest:
        settings = facesr.Settings(**values)
        assert manifest.settings == settings.model_dump()
        assert values.keys() - HARMLESS or [shows(face, WALKER) for face in manifest.faces] == [True]
        for face in manifest.faces:
            assert (settings.start_s or 0) <= face.first_time_s + 1e-6
            assert not settings.is_over(face.last_time_s - 1e-6)
            assert face.images.restored is None or settings.min_restore_px <= face.size_px + 0.1
            assert face.images.restored is None or settings.max_restore_px >= face.size_px - 0.1
            assert "pixel_aspect" in values or settings.min_score < 0.4 or shows(face, WALKER)


@pytest.fixture(scope="module")
def files(tmp_path_factory, walk):
    folder = tmp_path_factory.mktemp("files")
    for name, codec in {"a.mp4": "h264", "a.mkv": "hevc", "a.avi": "mpeg4", "a.ts": "h264"}.items():
        write_video(folder / name, walk[:4], codec=codec)
    for name in ("a.jpg", "a.png", "a.tif", "a.bmp", "a.webp"):
        Image.fromarray(walk[0]).save(folder / name)
    return {path: run(path, tmp_path_factory.mktemp("clean") / "case") for path in sorted(folder.iterdir())}


def decoded(path):
    """Return each frame's time and pixels."""
    (source,) = find_sources(path, facesr.Settings())
    return [(frame.time, frame.picture.whole_rgb().tobytes()) for frame in source.frames()]


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(data=st.data())
def test_a_corrupt_file(tmp_path_factory, files, data):
    path, clean = tmp_path_factory.mktemp("fuzz") / "file", data.draw(st.sampled_from(list(files)))
    path.write_bytes(data.draw(corruptions(clean.read_bytes())))

    manifest = run(path, path.with_name("case"))

    if manifest:
        assert facesr.verify(path.with_name("case"), path).differences == []
        if decoded(path) == decoded(clean):
            assert (
                [face.sha256 for face in manifest.faces] == [face.sha256 for face in files[clean].faces] != []
            )
