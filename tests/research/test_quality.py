"""The shipped models on the test sets. `docs/benchmarks.md` has the figures."""

import tarfile
from collections import Counter

import pytest

from facesr import upscaler
from facesr.models.catalogue import SHIPPED
from facesr.research.evaluation.bursts import attempts, pixels, score
from facesr.research.evaluation.scenes import read_truth, score_scene
from facesr.upscaling.mlfdb import burst_folders


def test_scenes(restore, test_data):
    total = Counter()
    for truth in (test_data / "scenes").glob("*.jsonl"):
        total.update(score_scene(restore(truth.with_suffix(".mp4")).faces, read_truth(truth)))

    assert total["people"] == 41
    assert total["found"] >= 0.95 * total["people"]
    assert total["mixed"] == 0
    assert total["no_face"] <= 1
    assert total["repeats"] <= 0.15 * total["people"]


def psnr_by_method(archive_path, folder, methods, every=1):
    with tarfile.open(archive_path) as archive:
        archive.extractall(folder, filter="data")
    bursts = burst_folders(next(folder.iterdir()))[::every]
    scores = score(attempts(bursts, [upscaler(method) for method in methods]), [pixels])
    return {method: values["PSNR"].mean() for method, values in scores.items()}


@pytest.mark.parametrize(("name", "gain_db"), [("bursts-paper", 2.9), ("bursts-cctv", 2.0)])
def test_bursts(tmp_path, test_data, name, gain_db):
    psnr = psnr_by_method(test_data / f"{name}.tar.gz", tmp_path, ["bicubic", "fused", "unet-geu2"])

    assert psnr["fused"] > psnr["bicubic"]
    assert psnr["unet-geu2"] >= psnr["bicubic"] + gain_db


def test_each_comparison_network_beats_bicubic(tmp_path, test_data):
    methods = ["bicubic", *SHIPPED["upscaler"]]

    plain, *learned = psnr_by_method(test_data / "bursts-paper.tar.gz", tmp_path, methods, every=4).values()

    assert min(learned) > plain + 0.3
