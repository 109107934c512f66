"""The shipped models give the right result on the test sets. `docs/benchmarks.md` has the figures."""

import tarfile
from collections import defaultdict

import numpy as np
import pytest

from facesr import upscaler
from facesr.models.catalogue import SHIPPED
from facesr.research.evaluation.bursts import pixel_metrics, score, upscale_bursts
from facesr.research.evaluation.scenes import people_in, read_truth, score_scene
from facesr.upscaling.mlfdb import burst_folders

SCENE_FPS = 25
MAX_LAG_FRAMES = 7
"""Detection runs four times a second, so a track may start and end one pass inside the true stay."""


@pytest.mark.parametrize(("scene", "people"), [("corridor", 9), ("crossing", 8), ("crowd", 24)])
def test_each_person_gets_one_still_with_her_own_times(restore, test_data, scene, people):
    truth = read_truth(test_data / "scenes" / f"{scene}.jsonl")
    frames_by_person = defaultdict(list)
    for index, sightings in sorted(truth.items()):
        for sighting in sightings:
            frames_by_person[sighting.person].append(index)

    faces = restore(test_data / "scenes" / f"{scene}.mp4").faces

    owners = []
    for face in faces:
        shown = [people_in(frame, truth) for frame in face.frames]
        assert len(shown[0]) == 1, f"{face.id} shows {shown}"
        assert shown == [shown[0]] * len(shown), f"{face.id} mixes {shown}"
        (owner,) = shown[0]
        owners.append(owner)
        stay = frames_by_person[owner]
        first, last = round(face.first_time_s * SCENE_FPS), round(face.last_time_s * SCENE_FPS)
        assert stay[0] <= first <= stay[0] + MAX_LAG_FRAMES, f"{face.id} starts at the wrong time"
        assert stay[-1] - MAX_LAG_FRAMES <= last <= stay[-1], f"{face.id} ends at the wrong time"
        for frame in face.frames:
            assert first <= frame.index <= last
            assert frame.time_s == pytest.approx(frame.index / SCENE_FPS, abs=1e-3)
        assert face.images.restored, f"{face.id}: {face.not_restored}"
        assert len(face.frames) == 7
        assert face.fidelity_db >= 28
    assert sorted(owners) == sorted(frames_by_person)
    assert len(owners) == people


@pytest.mark.parametrize(
    ("video", "scale", "found", "repeats"), [("doorway", 1, 14, 5), ("doorway-poor", 0.25, 10, 8)]
)
def test_no_record_of_a_real_queue_covers_two_people(restore, test_data, video, scale, found, repeats):
    # Restoring these large faces would take most of the time, and changes no track.
    faces = restore(test_data / "doorway" / f"{video}.mp4", min_restore_px=1000).faces

    counts = score_scene(faces, read_truth(test_data / "doorway" / "doorway.jsonl", scale), fps=30)

    assert (counts["mixed"], counts["joined"]) == (0, 0)
    assert counts["found"] >= found
    assert counts["repeats"] <= repeats


def score_methods(archive_path, folder, methods, stride=1):
    """Return `scores[method][metric]`, with a value for every `stride`-th burst of the archive."""
    with tarfile.open(archive_path) as archive:
        archive.extractall(folder, filter="data")
    bursts = burst_folders(next(folder.iterdir()))[::stride]
    return score(upscale_bursts(bursts, [upscaler(method) for method in methods]), [pixel_metrics])


@pytest.mark.parametrize(
    ("name", "bicubic_db", "fused_gain_db", "restored_gain_db", "restored_ssim"),
    [("bursts-paper", 26.355, 0.85, 2.9, 0.90), ("bursts-cctv", 25.944, 0.35, 2.0, 0.865)],
)
def test_fusion_and_the_restorer_reach_their_quality_floors(
    tmp_path, test_data, name, bicubic_db, fused_gain_db, restored_gain_db, restored_ssim
):
    scores = score_methods(test_data / f"{name}.tar.gz", tmp_path, ["bicubic", "fused", "unet-geu2"])

    bicubic, fused, restored = (values["PSNR"] for values in scores.values())
    # Bicubic's known score shows that the whole set was read, and that PSNR is computed as in the docs.
    assert (len(bicubic), bicubic.mean()) == (189, pytest.approx(bicubic_db, abs=0.01))
    assert np.mean(fused - bicubic) >= fused_gain_db
    assert np.mean(restored - bicubic) >= restored_gain_db
    assert np.min(restored - bicubic) > 0.3
    assert scores["unet-geu2"]["SSIM"].mean() >= restored_ssim


def test_each_comparison_network_beats_bicubic(tmp_path, test_data):
    methods = ["bicubic", *SHIPPED["upscaler"]]

    scores = score_methods(test_data / "bursts-paper.tar.gz", tmp_path, methods, stride=4)

    bicubic = scores.pop("bicubic")["PSNR"].mean()
    gains_db = {method: values["PSNR"].mean() - bicubic for method, values in scores.items()}
    assert len(gains_db) == 9
    assert min(gains_db.values()) > 0.6, gains_db
