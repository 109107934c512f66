"""Footage as recorders save it gives the same faces as a clean file."""

import hashlib
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

import facesr
from facesr.core.errors import InputError
from facesr.video.container import Video
from footage import HEIGHT, WALKER, WIDTH, film, shows, write_video
from kinds import write_refused


def read(path, **values):
    video = Video(path, path.name, facesr.Settings(**values))
    return list(video.frames()), video.record


@pytest.mark.parametrize(
    ("name", "container", "codec", "pix_fmt"),
    [
        ("a.MOV", "mov", "hevc", "yuv420p"),
        ("a.mkv", "matroska", "h264", "yuv420p10le"),
        ("a.avi", "avi", "mjpeg", "yuvj422p"),
        ("b.avi", "avi", "mpeg4", "yuv420p"),
        ("c.avi", "avi", "h264", "yuv420p"),
        ("a.ts", "mpegts", "h264", "yuv420p"),
        ("a.asf", "asf", "wmv2", "yuv420p"),
        ("a.flv", "flv", "h264", "yuv420p"),
        ("no-extension", "h264", "h264", "yuv420p"),
        ("a.265", "hevc", "hevc", "yuv420p"),
        ("misnamed.jpg", "mp4", "h264", "yuv444p"),
        ("a.mjpeg", "mjpeg", "mjpeg", "yuvj420p"),
    ],
)
def test_each_format_gives_the_face_at_the_right_time(
    restore, tmp_path, walk, name, container, codec, pix_fmt
):
    path = write_video(tmp_path / name, walk, codec=codec, container=container, pix_fmt=pix_fmt)

    manifest = restore(path)

    (face,), (source,) = manifest.faces, manifest.sources
    assert shows(face, WALKER)
    assert [frame.time_s for frame in face.frames] == pytest.approx([f.index / 25 for f in face.frames])
    assert (source.frames, source.losses) == (25, [])
    assert source.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_file_whose_metadata_is_not_utf8_opens(restore, tmp_path, walk, name):
    def label(stream):
        stream.container.metadata["title"] = stream.metadata["title"] = "Entr_e Nord"
        stream.metadata["handler_name"] = "Entr_e Nord"

    path = write_video(tmp_path / name, walk, prepare=label)
    assert path.read_bytes().count(b"Entr_e Nord") >= 2
    path.write_bytes(path.read_bytes().replace(b"Entr_e Nord", "Entrée Nord".encode("latin-1")))

    (face,) = restore(path).faces

    assert shows(face, WALKER)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_rotation_is_applied_once(tmp_path, walk, degrees, mirrored):
    stored = [np.rot90(rgb[:, ::-1] if mirrored else rgb, -degrees // 90) for rgb in walk[:3]]
    path = write_video(
        tmp_path / "turned.mp4", stored, prepare=lambda s: s.set_display_rotation(degrees, hflip=mirrored)
    )

    frames, record = read(path)

    assert cv2.PSNR(frames[0].picture.whole_rgb(), walk[0]) > 30
    assert (record.width, record.height, record.flipped) == (WIDTH, HEIGHT, mirrored)
    assert mirrored or record.rotation == degrees


@pytest.mark.parametrize(
    ("size", "aspect"), [((WIDTH // 2, HEIGHT), Fraction(2)), ((WIDTH, 144), Fraction(3, 4))]
)
@pytest.mark.parametrize("tagged", [True, False])
def test_pixels_that_are_not_square_give_true_proportions(restore, tmp_path, walk, size, aspect, tagged):
    def tag(stream):
        stream.cctx.sample_aspect_ratio = aspect

    squeezed = [cv2.resize(rgb, size, interpolation=cv2.INTER_AREA) for rgb in walk]
    path = write_video(tmp_path / "squeezed.mp4", squeezed, prepare=tag if tagged else None)

    manifest = restore(path, pixel_aspect=None if tagged else float(aspect))

    (face,), (source,) = manifest.faces, manifest.sources
    assert (source.width, source.height, source.pixel_aspect) == (WIDTH, HEIGHT, aspect)
    assert shows(face, WALKER)


@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuv422p10le"])
@pytest.mark.parametrize("colorspace", [1, 6])
@pytest.mark.parametrize("color_range", [1, 2])
def test_colours_are_right(tmp_path, pix_fmt, colorspace, color_range):
    def tag(stream):
        stream.cctx.colorspace, stream.cctx.color_range = colorspace, color_range

    colour = (210, 60, 30)
    path = write_video(
        tmp_path / "red.mkv", [np.full((32, 32, 3), colour, np.uint8)], prepare=tag, pix_fmt=pix_fmt
    )

    (frame,), _ = read(path)

    assert frame.picture.whole_rgb()[16, 16].tolist() == pytest.approx(colour, abs=3)


def test_odd_sizes_are_read_whole(tmp_path, walk):
    odd = walk[0][:191, :317]

    (frame,), _ = read(write_video(tmp_path / "odd.mkv", [odd], codec="ffv1"))

    assert cv2.PSNR(frame.picture.whole_rgb(), odd) > 35


@pytest.mark.parametrize("top_first", [True, False])
def test_each_field_is_a_frame_of_its_own_time(tmp_path, top_first):
    fields = film(fps=50, seconds=0.2)
    woven = [earlier.copy() for earlier in fields[::2]]
    for frame, later in zip(woven, fields[1::2], strict=True):
        frame[int(top_first) :: 2] = later[int(top_first) :: 2]
    order = {"x264-params": "tff=1" if top_first else "bff=1"}

    frames, record = read(write_video(tmp_path / "fields.ts", woven, crf="10", **order))

    assert record.interlaced
    assert [frame.time.time_s for frame in frames] == pytest.approx([i / 50 for i in range(10)])
    nearest = [
        np.argmax([cv2.PSNR(frame.picture.whole_rgb(), field) for field in fields]) for frame in frames
    ]
    assert nearest == list(range(10))


def test_times_come_from_timestamps(restore, tmp_path, walk):
    times = [10 + index * 0.04 + (index // 5) * 0.1 for index in range(25)]

    manifest = restore(write_video(tmp_path / "variable.mkv", walk, times=times))

    (face,), (source,) = manifest.faces, manifest.sources
    assert source.start_time_s == 10
    assert [frame.time_s for frame in face.frames] == pytest.approx(
        [times[f.index] - 10 for f in face.frames]
    )


def test_one_frame_a_second_still_gives_the_face(restore, tmp_path, walk):
    (face,) = restore(write_video(tmp_path / "slow.mp4", walk[::8], fps=1)).faces

    assert shows(face, WALKER, fps=25 / 8)


def test_a_raw_streams_rate_is_recorded_and_can_be_set(tmp_path, walk):
    path = write_video(tmp_path / "raw.h264", walk[:3])

    assert read(path)[1].assumed_fps == 25
    frames, record = read(path, fps=5)
    assert ([frame.time.time_s for frame in frames], record.assumed_fps) == ([0, 0.2, 0.4], 5)


def spliced(tmp_path, *parts):
    path = tmp_path / "spliced.ts"
    path.write_bytes(b"".join(write_video(tmp_path / "part.ts", part, bf="0").read_bytes() for part in parts))
    return path


def test_a_track_goes_on_when_timestamps_jump_back(restore, tmp_path, walk):
    manifest = restore(spliced(tmp_path, walk[:12], walk[12:]))

    (face,), (source,) = manifest.faces, manifest.sources
    assert (source.frames, source.timestamp_jumps) == (25, 1)
    assert [frame.time_s for frame in face.frames] == pytest.approx(
        [(frame.index - 12 * (frame.index >= 12)) / 25 for frame in face.frames]
    )


def test_a_change_of_size_ends_tracks_and_goes_on(restore, tmp_path, walk):
    larger = [cv2.resize(rgb, None, fx=1.5, fy=1.5) for rgb in walk[12:]]

    faces = restore(spliced(tmp_path, walk[:12], larger)).faces

    assert [{frame.index < 12 for frame in face.frames} for face in faces] == [{True}, {False}]


def test_what_decodes_of_a_damaged_file_is_used_and_the_rest_counted(restore, tmp_path, walk):
    whole = write_video(tmp_path / "whole.ts", walk, g="8", bf="0")
    with av.open(whole) as container:
        starts = [packet.pos for packet in container.demux(video=0) if packet.size]
    data = whole.read_bytes()
    damaged = tmp_path / "damaged.ts"
    damaged.write_bytes(data[: starts[0]] + data[starts[3] : starts[-1] + 200])

    manifest = restore(damaged)

    assert len(manifest.faces) == 1
    assert manifest.sources[0].undecoded_packets >= 5


def test_a_file_cut_short_says_so(restore, tmp_path, walk):
    whole = write_video(tmp_path / "whole.avi", walk * 4, codec="mjpeg", pix_fmt="yuvj420p").read_bytes()
    (tmp_path / "cut.avi").write_bytes(whole[: len(whole) // 4])

    manifest = restore(tmp_path / "cut.avi")

    assert manifest.faces
    assert "stops short" in manifest.sources[0].ended_early


@pytest.mark.parametrize("name", ["é 1#.mp4", "a%d.png", "pipe:0", "concat:x", "<b>&.mp4"])
def test_a_name_is_only_a_name(restore, tmp_path, monkeypatch, clip, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_bytes(clip.read_bytes())

    (face,) = restore(name).faces

    assert face.source == name
    assert "<b>" not in (restore.out / "report.html").read_text()


def test_a_name_that_is_not_unicode_is_escaped(restore, tmp_path, clip):
    path = tmp_path / "caf\udce9.mp4"
    path.write_bytes(clip.read_bytes())

    assert restore(path).faces[0].source == r"caf\xe9.mp4"


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile door.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\ndoor.ts\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_opens_no_other_file(restore, tmp_path, monkeypatch, walk, playlist):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "door.ts", walk)
    (tmp_path / "list.m3u8").write_text(playlist)

    with pytest.raises(InputError, match="not a video"):
        restore("list.m3u8")


def test_unusable_files_are_refused_with_the_cause(restore, tmp_path, clip):
    causes = write_refused(tmp_path, clip) | {"missing.mp4": "no such file"}

    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            restore(tmp_path / name)
        assert not restore.out.exists()
