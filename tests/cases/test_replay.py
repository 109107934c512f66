"""Going back to the source: reading any frame, revising a face, and verifying a result."""

import hashlib
import json
import platform
import shutil

import numpy as np
import pytest
from PIL import Image

import facesr
from facesr import Choice
from facesr.cases.folder import read_manifest
from facesr.core.errors import FacesrError, InputError
from facesr.demo.scene import Walker
from facesr.pipeline.engine import LocalEngine
from facesr.restoration.still import aligned, checked
from facesr.video.container import Video
from facesr.video.replay import Replay
from footage import EILEEN, GRACE, STORED, WALKER, film, shows, write_video


@pytest.mark.parametrize(
    ("name", "options", "seeks"),
    [
        ("a.mp4", {}, True),
        ("b.ts", {}, True),
        ("c.mkv", {"codec": "hevc", "x265-params": "log-level=none:open-gop=0"}, True),
        ("d.avi", {"codec": "mpeg4"}, True),
        ("e.mp4", {"times": [n / 25 + (n // 7) * 0.3 for n in range(75)]}, True),
        ("f.mp4", {"flags": "+ildct+ilme"}, True),
        ("open.mp4", {"x264-params": "open-gop=1"}, None),
        ("refresh.mp4", {"x264-params": "intra-refresh=1"}, None),
        ("g.avi", {}, False),
        ("h.h264", {}, False),
    ],
)
def test_any_frame_is_read_again_exactly(tmp_path, walk, name, options, seeks):
    path, settings = write_video(tmp_path / name, walk * 3, g="12", **options), facesr.Settings()
    video = Video(path, name, settings)
    frames = list(video.frames())
    replay = Replay(path, video.record, settings)
    replay.keyframes = replay.index_keyframes()

    assert seeks in (None, bool(replay.keyframes))
    for first in (0, 11, 12, 25, 50, 73):
        wanted = [frame for frame in frames if first <= frame.time.index <= first + 3]
        for again, frame in zip(replay.between(first, first + 3), wanted, strict=True):
            assert (again.time.index, again.time.time_s) == pytest.approx(
                (frame.time.index, frame.time.time_s)
            )
            assert np.array_equal(again.picture.whole_rgb(), frame.picture.whole_rgb())
        assert replay.index_at(wanted[0].time.time_s + 0.01) == first


def test_a_time_range_keeps_the_frames_numbers(restore, tmp_path):
    second = Walker(GRACE, (4, 240, 90, 34), (5, 170, 80, 38))
    video = write_video(tmp_path / "two.mp4", film([WALKER, second], 6))

    (late,), (early,) = restore(video, start_s=3).faces, restore(video, end_s=3).faces

    assert shows(late, second)
    assert shows(early, WALKER)
    with pytest.raises(InputError, match="time range"):
        restore(video, start_s=60)


def test_revisions_are_added_recorded_and_verified(cli, restore, clip):
    (face,) = restore(clip).faces
    other = next(frame.index for frame in face.frames if frame.index != face.anchor)
    box = ",".join(map(str, WALKER.box(0.2).round()))
    before = {path: path.read_bytes() for path in restore.out.glob("faces/*")}

    for words in (
        ["--face", face.id, "--anchor", other, "--leave-out", face.anchor],
        ["--box", box, "--time", 0.21],
    ):
        assert cli("revise", restore.out, "--source", clip, *words).returncode == 0

    kept, moved, drawn = read_manifest(restore.out).faces
    assert kept == face
    assert all(path.read_bytes() == png for path, png in before.items())
    assert (moved.anchor, moved.revision.choice.leave_out) == (other, [face.anchor])
    assert face.anchor not in [frame.index for frame in moved.frames]
    assert (drawn.anchor, len(drawn.frames), drawn.not_restored) == (5, 7, None)
    assert shows(drawn, WALKER)
    assert f"without frame {face.anchor}" in (restore.out / "report.html").read_text()
    assert "9 pictures identical" in cli("verify", restore.out, "--source", clip).stdout


def test_a_bad_choice_changes_nothing(restore, clip):
    (face,) = restore(clip).faces
    before = sorted(restore.out.rglob("*"))

    for values, words in [
        ({"face": "9-999", "anchor": 1}, "no face"),
        ({"face": face.id, "leave_out": [face.anchor]}, "is the anchor"),
        ({"face": face.id, "leave_out": [999]}, "no frame 999"),
        ({"box": (0, 0, 30, 30), "time_s": 9}, "ends at"),
        ({"box": (0, 0, 30, 30), "frame": 25}, "no frame 25"),
        ({"box": (300, 0, 340, 40), "frame": 0}, "within the picture"),
        ({"box": (30, 30, 0, 0), "frame": 0}, "x1,y1,x2,y2"),
    ]:
        with pytest.raises(FacesrError, match=words):
            facesr.revise(restore.out, clip, Choice(**values))

    assert sorted(restore.out.rglob("*")) == before


def test_what_is_not_a_face_is_not_restored(restore, clip):
    restore(clip)

    face = facesr.revise(restore.out, clip, Choice(box=(205, 110, 240, 150), frame=9))

    assert face.images.restored is None
    assert "no face" in face.not_restored


def test_a_strangers_frame_withholds_the_picture():
    def crops(person):
        walker = Walker(person, (0, 24, 24, 28), (1, 26, 24, 28))
        return aligned(film([walker], 0.2, size=(48, 48)), 0)[1]

    restorer, own = LocalEngine(facesr.Settings()).restorer, crops(EILEEN)
    face = np.array([10, 8, 38, 40])

    alone = checked(own, face, 0.9, range(5), restorer)
    mixed = checked(np.concatenate([own, crops(GRACE)[:1]]), face, 0.9, range(6), restorer)

    assert (alone[0] is None, alone[2], min(alone[1].agreements) > 0.95) == (False, None, True)
    assert (mixed[0], mixed[2]) == (None, "the restored face does not agree with frame 5")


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


def forge(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest, manifest["faces"][0])
    (folder / "manifest.json").write_text(json.dumps(manifest))


def change_a_pixel(folder, levels):
    path = folder / "faces" / "1-001-fused.png"
    rgb = np.array(Image.open(path))
    rgb[7, 3, 1] ^= levels
    Image.fromarray(rgb).save(path)
    forge(folder, lambda _, face: face["sha256"].update(fused=hashlib.sha256(path.read_bytes()).hexdigest()))


def test_a_changed_pixel_fails_even_with_its_hash_forged(restore, clip):
    restore(clip)
    change_a_pixel(restore.out, 1)

    (difference,) = facesr.verify(restore.out, clip).differences

    assert "1 of its pixels differ" in difference
    assert "x 3, y 7" in difference


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda _, face: face["frames"][0].update(time_s=9), "not 9.000 s"),
        (lambda _, face: face["frames"][0].update(index=99), "does not have all"),
        (lambda _, face: face["frames"][0].update(crop=[0, 0, 10**6, 10**6]), "not one that facesr makes"),
        (lambda _, face: face["images"].update(fused="../../etc/hostname"), "missing"),
        (lambda _, face: face.update(source="other.mp4"), "not in the manifest"),
        (lambda manifest, _: manifest["models"][1].update(sha256="0" * 64), "another restorer"),
        (lambda manifest, _: manifest["sources"][0].update(sha256=None), "live camera"),
    ],
)
def test_a_changed_record_is_named(restore, clip, change, words):
    restore(clip)
    forge(restore.out, change)

    assert words in " ".join(facesr.verify(restore.out, clip).differences)


@pytest.mark.may_skip
@pytest.mark.skipif(platform.machine() != "x86_64", reason="turns off x86 instructions")
def test_an_older_processor_agrees_within_the_tolerance(cli, restore, clip):
    restore(clip)
    older = ["env", "ONEDNN_MAX_CPU_ISA=AVX", "OPENCV_CPU_DISABLE=AVX512-SKX,AVX2,FMA3,AVX,FP16"]

    result = cli("verify", restore.out, "--source", clip, before=older)

    assert result.returncode == 0


@pytest.mark.parametrize(("levels", "close"), [(1, 1), (40, 0)])
def test_another_machines_picture_may_differ_only_slightly(restore, clip, levels, close):
    restore(clip)
    forge(restore.out, lambda manifest, _: manifest["models"][1].update(processor="another"))
    change_a_pixel(restore.out, levels)

    verdict = facesr.verify(restore.out, clip)

    assert (verdict.close, len(verdict.differences)) == (close, 1 - close)


@pytest.mark.parametrize("release", sorted(path.name for path in STORED.iterdir()))
def test_a_released_versions_folder_opens_whole(cli, tmp_path, release):
    case, video = shutil.copytree(STORED / release / "case", tmp_path / "case"), STORED / release / "door.mp4"
    (face,) = read_manifest(case).faces

    facesr.revise(case, video, Choice(face=face.id, leave_out=[face.frames[0].index]))

    assert cli("report", case).returncode == 0
    assert read_manifest(case).faces[0] == face
    verdict = facesr.verify(case, video)
    assert (verdict.differences, verdict.identical + verdict.close) == ([], 6)
