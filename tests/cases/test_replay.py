"""Going back to the source: reading any frame, and revising a face."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import facesr
from facesr import Choice
from facesr.cases.folder import read_manifest
from facesr.core.errors import FacesrError, InputError
from facesr.demo.scene import Walker
from facesr.pipeline.engine import LocalEngine
from facesr.restoration.still import aligned, checked
from facesr.video.container import Video
from facesr.video.replay import Replay
from footage import EILEEN, GRACE, WALKER, film, shows, write_video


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


def test_revisions_at_the_same_time_are_all_kept(restore, clip):
    (face,) = restore(clip).faces
    anchors = [frame.index for frame in face.frames[:3]]

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda it: facesr.revise(restore.out, clip, Choice(face=face.id, anchor=it)), anchors))

    revised = read_manifest(restore.out).faces[1:]
    assert [it.id for it in revised] == ["m-001", "m-002", "m-003"]
    assert sorted(it.anchor for it in revised) == sorted(anchors)
    assert facesr.verify(restore.out, clip).differences == []
