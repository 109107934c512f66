"""The metrics themselves, on cases small enough to work out by hand."""

from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import scipy.ndimage
from skimage.metrics import structural_similarity

from facesr.core.boxes import Detections
from facesr.core.errors import InputError
from facesr.research.evaluation import fddb, image_metrics
from facesr.research.evaluation.bursts import FR, FR_FAILED, identity_columns
from facesr.research.evaluation.fidelity import score_fidelity
from facesr.research.evaluation.identity import rank_one
from facesr.research.evaluation.mlfdb import penalties
from facesr.research.evaluation.scenes import Sighting, score_scene
from facesr.research.evaluation.wider import Truth, average_precision

LEFT, RIGHT, THIRD, NOWHERE = ([x, 0, x + 20, 20] for x in (0, 100, 200, 300))


def test_average_precision_follows_the_wider_protocol():
    truth = Truth(Path(), np.array([LEFT, RIGHT, THIRD], float), {"hard": np.array([True, True, False])})
    # In order: a hit, a face that does not count, a repeat, a false alarm, a hit.
    xyxy = np.array([LEFT, THIRD, LEFT, NOWHERE, RIGHT], float)
    found = Detections(xyxy, np.array([0.9, 0.8, 0.7, 0.6, 0.5]), np.zeros((5, 5, 2)))

    assert average_precision([(truth, found)], "hard") == pytest.approx((1 + 2 / 4) / 2)


def test_a_scene_counts_mixes_repeats_and_stills_of_nothing():
    def still(*frames):
        seen = [SimpleNamespace(index=index, box=box) for index, box in frames]
        times = {"first_time_s": frames[0][0], "last_time_s": frames[-1][0]}
        return SimpleNamespace(frames=seen, first_seen=seen[0], last_seen=seen[-1], **times)

    apart = [Sighting("a", LEFT, 0), Sighting("b", RIGHT, 0)]
    truth = {0: apart, 1: apart, 2: [Sighting("a", LEFT, 0.8), Sighting("b", [4, 0, 24, 20], 0)]}
    faces = [
        still((0, LEFT)),
        still((1, LEFT)),
        still((0, LEFT), (1, RIGHT)),
        still((2, LEFT)),
        still((0, NOWHERE)),
    ]

    assert dict(score_scene(faces, truth, fps=1)) == {
        "people": 2,
        "found": 1,
        "stills": 5,
        "mixed": 2,
        "no_face": 1,
        "repeats": 1,
        "joined": 0,
        "mistimed": 0,
    }
    faces[0].last_seen, faces[1].last_time_s = SimpleNamespace(index=1, box=RIGHT), 2.8
    assert {"joined": 1, "mistimed": 1}.items() <= score_scene(faces, truth, fps=1).items()


@pytest.mark.parametrize("blur_px", [0.3, 0.8, 2])
def test_ssim_and_cpbd_equal_their_reference_implementations(monkeypatch, portrait, blur_px):
    # cpbd imports this function, which SciPy has removed.
    monkeypatch.setattr(scipy.ndimage, "imread", None, raising=False)
    import cpbd

    sharp = portrait[:150, :200]
    soft = cv2.GaussianBlur(sharp, (0, 0), blur_px)
    wang = {"gaussian_weights": True, "use_sample_covariance": False, "channel_axis": 2}

    assert image_metrics.ssim(soft, sharp) == pytest.approx(structural_similarity(soft, sharp, **wang))
    assert image_metrics.cpbd(soft) == pytest.approx(cpbd.compute(cv2.cvtColor(soft, cv2.COLOR_RGB2GRAY)))


COLUMNS = ("SSIM", "MSE", "PSNR", "sharpness", "FR rate (shared)", "FR failed")
# Rajnoha et al., 2020: a method's row of Table 2, then its row of Table 3.
PAPER = {
    "bicubic": ((0.806, 227.196, 25.654, 0.084, 0.473, 674), (0.164, 0.099, 0.076, 0.340, 0.315, 0.811)),
    "bilinear": ((0.809, 217.368, 25.769, 0.158, 0.468, 693), (0.109, 0.004, 0.001, 0.655, 0.222, 0.848)),
    "lanczos": ((0.802, 238.247, 25.504, 0.024, 0.480, 700), (0.236, 0.205, 0.174, 0.085, 0.444, 0.861)),
    "edsr": ((0.780, 286.999, 24.687, -0.025, 0.494, 701), (0.636, 0.673, 0.705, 0.703, 0.089, 0.863)),
    "srcnn": ((0.815, 216.940, 25.771, 0.209, 0.456, 643), (0, 0, 0, 0.872, 0, 0.750)),
    "srgan": ((0.760, 320.981, 24.234, -0.078, 0.510, 771), (1, 1, 1, 1, 0.315, 1)),
    "esrgan": ((0.788, 281.192, 24.604, -0.016, 0.485, 470), (0.491, 0.618, 0.759, 0.051, 0.537, 0.412)),
    "geu": ((0.760, 276.459, 24.383, -0.129, 0.503, 317), (0, 0.572, 0.903, 0.532, 0.870, 0.113)),
    "filter": ((0.815, 234.552, 25.196, 0.239, 0.458, 394), (0, 0.169, 0.374, 1, 0.037, 0.246)),
    "geu2": ((0.799, 256.511, 24.878, 0.031, 0.467, 259), (0.281, 0.380, 0.581, 0.115, 0.204, 0)),
    "geu3": ((0.799, 243.433, 25.135, 0.004, 0.466, 270), (0.281, 0.255, 0.414, 0, 0.185, 0.021)),
    "resblock": ((0.812, 239.114, 25.141, 0.130, 0.463, 581), (0.055, 0.213, 0.410, 0.536, 0.130, 0.629)),
}


def test_the_papers_table_2_gives_its_table_3_but_for_its_slips():
    ours = penalties({method: dict(zip(COLUMNS, rows[0], strict=True)) for method, rows in PAPER.items()})

    differing = {
        (method, column): round(ours[method][column], 3)
        for method, rows in PAPER.items()
        for column, printed in zip(COLUMNS, rows[1], strict=True)
        if abs(ours[method][column] - printed) > 0.0011
    }

    assert differing == {
        ("edsr", "sharpness"): 0.089,
        ("edsr", "FR rate (shared)"): 0.704,
        ("srgan", "sharpness"): 0.315,
        ("srgan", "FR rate (shared)"): 1,
        ("geu", "SSIM"): 1,
        ("filter", "FR failed"): 0.264,
        ("geu2", "SSIM"): 0.291,
        ("geu3", "SSIM"): 0.291,
    }
    sums = [ours[method]["sum"] for method in ("bicubic", "edsr", "srgan", "filter", "geu2", "geu3")]
    assert sums == pytest.approx([1.805, 3.669, 5.315, 1.844, 1.571, 1.166], abs=0.003)


def test_a_label_with_no_face_counts_against_no_method():
    scores = {"a": {FR: np.array([0.2, 0.4, np.nan])}, "b": {FR: np.array([0.3, FR_FAILED, np.nan])}}

    rows = [list(row.values()) for row in identity_columns(scores).values()]

    np.testing.assert_allclose(rows, [[0.3, 0.2, 0], [0.3, 0.3, 1]])


def test_the_fidelity_protocol_refuses_a_set_too_small_to_hold_strangers(tmp_path, clip):
    for number in range(40):
        (tmp_path / str(number)).mkdir()

    with pytest.raises(InputError, match="more than 40 bursts"):
        score_fidelity(tmp_path, clip)


def test_one_of_five_is_the_mean_over_every_line_up():
    distances = np.random.default_rng(0).random((6, 9))
    wins = [row[0] < row[list(others)].min() for row in distances for others in combinations(range(1, 9), 4)]

    assert rank_one(distances, np.zeros(6, int)) == pytest.approx(
        (np.mean(wins), np.mean(distances.argmin(1) == 0))
    )


def test_a_box_around_an_upright_ellipse_overlaps_it_by_a_quarter_of_pi():
    ellipse = np.array([30, 20, np.pi / 2, 100, 50])

    assert fddb.overlap(np.array([80.0, 20, 120, 80]), ellipse) == pytest.approx(np.pi / 4, abs=0.01)
