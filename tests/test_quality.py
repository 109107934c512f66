"""The shipped models on the test sets. `docs/benchmarks.md` has the figures."""

import tarfile
from collections import Counter

import pytest

from facesr import upscaler
from facesr.evaluation.bursts import attempts, pixels, score
from facesr.evaluation.scenes import read_truth, score_scene
from facesr.media.mlfdb import burst_folders


def test_scenes(restore, test_data):
    total = Counter()
    for truth in (test_data / "scenes").glob("*.jsonl"):
        total.update(score_scene(restore(truth.with_suffix(".mp4")).faces, read_truth(truth)))

    assert total["people"] == 41
    assert total["found"] >= 0.95 * total["people"]
    assert total["mixed"] == 0
    assert total["no_face"] <= 1
    assert total["repeats"] <= 0.15 * total["people"]


@pytest.mark.parametrize(("name", "gain_db"), [("bursts-paper", 2.9), ("bursts-cctv", 2.0)])
def test_bursts(tmp_path, test_data, name, gain_db):
    with tarfile.open(test_data / f"{name}.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")

    methods = [upscaler(method) for method in ("bicubic", "fused", "unet-geu2")]
    scores = score(attempts(burst_folders(tmp_path / name), methods), [pixels])
    psnr = {method: values["PSNR"].mean() for method, values in scores.items()}

    assert psnr["fused"] > psnr["bicubic"]
    assert psnr["unet-geu2"] >= psnr["bicubic"] + gain_db
