"""Every way to enlarge a burst."""

import cv2
import numpy as np
import pytest
from PIL import Image

import facesr
from facesr.core.errors import ModelError
from facesr.models.catalogue import SHIPPED, find_model
from facesr.research.evaluation import damage
from facesr.upscaling.methods import METHODS
from facesr.upscaling.mlfdb import write_burst

LEARNED = [method for method in METHODS if method in SHIPPED["upscaler"] or method == "unet-geu2"]


@pytest.fixture(scope="module")
def burst(portrait):
    label = cv2.resize(portrait[62:202, 84:216], (66, 70), interpolation=cv2.INTER_AREA)
    small = cv2.resize(label, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    rng = np.random.default_rng(0)
    return [damage.jpeg(damage.noise(small, 2, rng), 60) for _ in range(7)], label


def test_the_designs_names_are_all_there():
    names = "bicubic bilinear lanczos fused srcnn espcn fsrcnn edsr srgan esrgan"

    assert set(METHODS) == {
        *names.split(),
        "unet-resblock",
        *(f"unet-geu{end}" for end in ("", "-filter", 2, 3)),
    }


@pytest.mark.parametrize("method", LEARNED)
def test_each_network_takes_any_burst(burst, method):
    (frames, label), enlarge = burst, facesr.upscaler(method)

    assert cv2.PSNR(enlarge(frames, 3), label) > 25
    assert enlarge([frames[0][:9, :5]], 0).shape == (18, 10, 3)
    assert enlarge.generative == method.endswith("gan")


def test_tiles_leave_no_seam(portrait):
    enlarge = facesr.upscaler("edsr")

    whole, part = enlarge([portrait], 0), enlarge([portrait[96:, 96:]], 0)

    assert cv2.absdiff(whole[256:, 256:], part[64:, 64:]).max() <= 1


def test_generative_pictures_say_so_and_never_become_stills(cli, tmp_path, burst, restore, clip):
    write_burst(tmp_path / "bursts" / "1", *burst, {})
    own = find_model("upscaler", "srgan").path

    result = cli("upscale", "bursts", "--out", "out", "--method", own)

    assert "generative" in result.stdout
    assert "generative" in Image.open(tmp_path / "out" / "1.png").info["Description"]
    with pytest.raises(ModelError, match="no restorer"):
        restore(clip, restorer=str(own))


def test_the_benchmark_gives_both_tables_and_a_sheet(cli, tmp_path, burst):
    pytest.importorskip("skimage")
    write_burst(tmp_path / "bursts" / "1", *burst, {})

    result = cli(
        "evaluate", "mlfdb", "bursts", "--sheet", "s.png", "--method", "lanczos", "--method", "esrgan"
    )

    assert result.stdout.count("esrgan (generative)") == 2
    assert all(column in result.stdout for column in ("SSIM", "sharpness", "FR failed", "sum"))
    assert Image.open(tmp_path / "s.png").width == 3 * 128


def test_a_large_clean_face_is_no_worse_than_bicubic_and_keeps_its_colour(portrait):
    small = cv2.resize(portrait, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)

    for frames in ([small], [small] * 7):
        restored, plain = (facesr.upscaler(method)(frames, 0) for method in ("unet-geu2", "bicubic"))

        assert cv2.PSNR(restored, portrait) > cv2.PSNR(plain, portrait)
        np.testing.assert_allclose(
            *(it[100:170, 120:180].mean(axis=(0, 1)) for it in (restored, portrait)), atol=1
        )
