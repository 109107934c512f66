"""Who gets a still, and from which frames."""

import json

import cv2
import numpy as np
import pytest
from PIL import Image

import facesr
from driving import as_frames, engine, events_of, faces_in
from facesr.core.boxes import Detections
from facesr.demo.scene import Walker, draw, room
from facesr.pipeline.driver import step
from facesr.pipeline.source_pipeline import SourcePipeline
from footage import EILEEN, GRACE, HEIGHT, WALKER, WIDTH, film, shows, write_video


def test_one_person_gives_one_face_with_three_pictures(restore, clip):
    manifest = restore(clip)

    (face,) = manifest.faces
    assert shows(face, WALKER)
    assert len(face.frames) == 7
    assert face.first_time_s <= face.frames[0].time_s <= face.frames[-1].time_s <= face.last_time_s
    original, fused, restored = (Image.open(restore.out / path) for _, path in face.images)
    left, top, right, bottom = face.anchor_frame.crop
    assert original.size == (right - left, bottom - top)
    assert fused.size == restored.size == (2 * original.width, 2 * original.height)
    assert "not an identification" in restored.info["Description"]
    assert facesr.Manifest(**json.loads((restore.out / "manifest.json").read_text())) == manifest


def test_original_is_the_cameras_own_pixels(restore, tmp_path, walk):
    (face,) = restore(write_video(tmp_path / "exact.mkv", walk, codec="ffv1", pix_fmt="bgr0")).faces

    left, top, right, bottom = face.anchor_frame.crop
    original = np.asarray(Image.open(restore.out / face.images.original))
    assert np.array_equal(original, walk[face.anchor][top:bottom, left:right])


def test_restored_is_nearer_the_truth_than_the_original_is(restore, tmp_path):
    walker = Walker(GRACE, (0, 150, 140, 56), (1.0, 330, 170, 64))
    sharp = film([walker], size=(2 * WIDTH, 2 * HEIGHT))
    seen = [
        cv2.resize(cv2.GaussianBlur(rgb, (0, 0), 1), (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
        for rgb in sharp
    ]

    (face,) = restore(write_video(tmp_path / "poor.mp4", seen, crf="26")).faces

    left, top, right, bottom = (2 * edge for edge in face.anchor_frame.crop)
    truth = sharp[face.anchor][top:bottom, left:right]
    original, fused, restored = (np.asarray(Image.open(restore.out / path)) for _, path in face.images)
    bicubic = cv2.PSNR(cv2.resize(original, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC), truth)
    assert cv2.PSNR(fused, truth) > bicubic
    assert cv2.PSNR(restored, truth) > bicubic + 1


def test_the_same_input_gives_the_same_bytes(restore, clip):
    def contents():
        restore(clip)
        return {path.name: path.read_bytes() for path in restore.out.rglob("*.*")}

    first = contents()
    assert len(first) == 5
    assert contents() == first


@pytest.mark.parametrize("fps", [10, 25])
def test_people_who_cross_are_not_mixed(restore, tmp_path, fps):
    behind = Walker(EILEEN, (0, 50, 80, 28), (3, 270, 80, 30))
    in_front = Walker(GRACE, (0, 270, 82, 30), (3, 50, 82, 32))

    faces = restore(write_video(tmp_path / "cross.mp4", film([behind, in_front], 3, fps), fps)).faces

    assert len(faces) == 2
    assert [sum(shows(face, walker, fps) for face in faces) for walker in (behind, in_front)] == [1, 1]
    assert all(face.first_time_s < 0.5 and face.last_time_s > 2.5 for face in faces)


@pytest.mark.parametrize("cut", [12, 13, 15])
def test_a_cut_to_another_person_in_the_same_place_starts_a_new_face(restore, tmp_path, cut):
    first, second = (film([Walker(person, WALKER.start, WALKER.end)]) for person in (EILEEN, GRACE))

    faces = restore(write_video(tmp_path / "cut.mp4", first[:cut] + second[cut:])).faces

    assert [{frame.index < cut for frame in face.frames} for face in faces] == [{True}, {False}]


def test_someone_who_never_moves_is_found_and_repeats_are_not_new_views(restore, tmp_path, walk):
    (face,) = restore(write_video(tmp_path / "frozen.mkv", [walk[5]] * 30, codec="ffv1")).faces

    assert len(face.frames) == 1
    assert face.last_time_s > 1


def test_video_padded_with_repeated_frames_gives_distinct_views(restore, tmp_path):
    walker = Walker(EILEEN, (0, 50, 70, 30), (2, 270, 80, 32))
    padded = [rgb for rgb in film([walker], 2, fps=6.25) for _ in range(4)]

    (face,) = restore(write_video(tmp_path / "padded.avi", padded, codec="rawvideo")).faces

    assert len({frame.index // 4 for frame in face.frames}) == len(face.frames) >= 5


def test_the_best_view_is_chosen_over_a_larger_blurred_one(restore, tmp_path):
    frames = film([Walker(EILEEN, (0, 80, 70, 34), (2, 200, 80, 38))], seconds=2)
    frames[20:] = [cv2.GaussianBlur(rgb, (0, 0), 1.6) for rgb in frames[20:]]

    (face,) = restore(write_video(tmp_path / "focus.mp4", frames)).faces

    assert face.anchor < 20


def test_a_moving_camera_finds_the_face(restore, tmp_path):
    walker = Walker(EILEEN, (0.3, 200, 80, 32), (2, 200, 80, 32))
    wide = film([walker], size=(WIDTH + 128, HEIGHT))

    (face,) = restore(
        write_video(tmp_path / "pan.mp4", [rgb[:, 4 * i : 4 * i + WIDTH] for i, rgb in enumerate(wide)])
    ).faces

    assert face.first_time_s < 0.6


def test_a_face_at_the_edge_is_padded_and_marked(restore, tmp_path):
    walker = Walker(EILEEN, (0, 17, 60, 36), (1, 17, 90, 36))

    (face,) = restore(write_video(tmp_path / "edge.mp4", film([walker]))).faces

    assert face.padded
    assert face.anchor_frame.crop[0] < 0


def test_a_face_that_fills_the_picture_is_found(restore, tmp_path):
    walker = Walker(EILEEN, (0, 150, 140, 200), (1, 170, 140, 200))

    (face,) = restore(write_video(tmp_path / "near.mp4", film([walker], 0.4, size=(320, 288)))).faces

    assert shows(face, walker)
    assert face.images.restored


def test_a_face_too_small_is_not_restored_and_says_why(restore, clip):
    (face,) = restore(clip, min_restore_px=60).faces

    assert face.images.restored is None
    assert "too small" in face.not_restored
    assert "too small" in (restore.out / "report.html").read_text()


def test_grey_stays_grey(restore, tmp_path, walk):
    grey = [np.repeat(rgb[..., 1:2], 3, axis=2) for rgb in walk]

    (face,) = restore(write_video(tmp_path / "night.mp4", grey)).faces

    original, _, restored = (np.asarray(Image.open(restore.out / path)) for _, path in face.images)
    # Interpolation and rounding may each add one level to what the encoder left.
    assert np.ptp(restored, axis=2).max() <= np.ptp(original, axis=2).max() + 1 <= 3


def test_someone_who_lingers_gets_an_early_still_and_ends_with_one(restore, tmp_path):
    pictures = film([Walker(EILEEN, (0, 100, 70, 20), (4, 160, 80, 60))], 4, fps=10)

    stills = faces_in(events_of(as_frames(pictures, 10), facesr.Settings(linger_s=1), kind="camera"))

    assert len(stills) >= 2
    assert {still.number for still in stills} == {1}
    assert stills[0].details.last_time_s < 1.5
    assert [still.final for still in stills] == [False] * (len(stills) - 1) + [True]
    (face,) = restore(write_video(tmp_path / "stay.mp4", pictures, 10), linger_s=1).faces
    assert face.last_time_s > 3.5
    assert len(list(restore.out.glob("faces/*"))) == 3


def test_the_detector_is_shown_only_what_moves():
    background = room(640, 384)
    frames = as_frames([background] * 25 + [draw(background, [WALKER], 0.5)] * 7)
    pipeline, passes = SourcePipeline(facesr.Settings()), []

    for frame in frames:
        step(pipeline, frame, lambda regions, _: passes.append(regions) or Detections.empty(), engine().embed)

    areas = [sum(region.rgb[..., 0].size for region in regions) / (640 * 384) for regions in passes]
    assert areas[:-1] == [1, 0, 0, 0, 0]
    assert 0 < areas[-1] < 0.15


def test_a_lone_walker_who_steps_into_shade_gets_one_still(restore, tmp_path, walk):
    shaded = walk[:10] + [(rgb * 0.62).astype(np.uint8) for rgb in walk[10:]]

    (face,) = restore(write_video(tmp_path / "shade.mp4", shaded)).faces

    assert face.first_time_s < 0.3 < 0.7 < face.last_time_s
    assert len({frame.index < 10 for frame in face.frames}) == 1
