"""`facesr compare`, and the parts of Enhanced LFD."""

import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import facesr
from facesr.comparison import lfd
from facesr.comparison.matchers import EmbeddingMatcher, FaceImage
from facesr.core.errors import InputError
from facesr.identity.description import Description
from facesr.research.evaluation.yale import degradations
from footage import EILEEN, GRACE, posing


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    root = tmp_path_factory.mktemp("photos")
    for name, person in {
        "both/eileen.png": EILEEN,
        "both/grace/1.jpg": GRACE,
        "one/grace.png": GRACE,
    }.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(posing(person, face_px=120)[0]).save(root / name)
    (root / "probes").mkdir()
    for name, person in {"1.png": EILEEN, "2.png": GRACE}.items():
        Image.fromarray(cv2.GaussianBlur(posing(person, face_px=50)[0], (0, 0), 0.8)).save(
            root / "probes" / name
        )
    return root


@pytest.mark.parametrize("method", ["embedding", "elfd"])
def test_each_probe_ranks_its_owner_first(cli, photos, method):
    result = cli("compare", photos / "probes", "--gallery", photos / "both", "--method", method, "--json")

    rankings = [json.loads(line) for line in result.stdout.splitlines()]
    assert [ranking["match"] for ranking in rankings] == ["eileen", "grace"]
    assert all(it["candidates"][0]["distance"] < it["candidates"][1]["distance"] for it in rankings)
    assert all(0 < ranking["confidence"] <= 1 for ranking in rankings)


def test_someone_who_is_not_in_the_gallery_is_no_match(photos):
    eileen, grace = facesr.compare(photos / "probes", photos / "one").rankings

    assert (eileen.match, grace.match, grace.confidence) == (None, "grace", None)


def test_a_result_folders_faces_are_probes(restore, clip, photos):
    (face,) = restore(clip).faces

    (ranking,) = facesr.compare(restore.out, photos / "both").rankings

    assert (ranking.probe, ranking.match) == (str(restore.out / face.images.restored), "eileen")


def test_unusable_photos_are_named_and_left_out(tmp_path, photos):
    Image.new("RGB", (300, 300), "grey").save(tmp_path / "wall.png")
    Image.fromarray(np.hstack([posing(EILEEN)[0], posing(GRACE)[0]])).save(tmp_path / "pair.png")
    with pytest.raises(InputError, match="no usable photo"):
        facesr.compare(photos / "probes", tmp_path)
    Image.fromarray(posing(GRACE)[0]).save(tmp_path / "grace.png")

    result = facesr.compare([photos / "probes" / "2.png", tmp_path / "gone.png"], tmp_path)

    assert [candidate.person for candidate in result.rankings[0].candidates] == ["grace"]
    assert len(result.failures) == 3
    assert "several people" in result.failures[0]


def test_a_face_that_is_too_poor_is_refused_with_the_cause(tmp_path, photos):
    Image.fromarray(posing(GRACE, face_px=13)[0]).save(tmp_path / "tiny.png")

    result = facesr.compare(tmp_path / "tiny.png", photos / "both")

    assert result.rankings == []
    assert "px, and comparing needs 16" in result.failures[0]
    with pytest.raises(InputError, match="comparing needs 16"):
        facesr.compare(photos / "probes", tmp_path)


def test_a_match_needs_more_likeness_in_a_larger_gallery():
    axes = np.eye(128, dtype=np.float32)

    def least_cosine(people):
        matcher = EmbeddingMatcher(
            (i, FaceImage(None, None, Description(axes[i], 0.7, 1), 50)) for i in range(people)
        )
        probes = {it: it * axes[0] + (1 - it**2) ** 0.5 * axes[-1] for it in np.arange(0, 1, 0.02)}
        return next(
            it
            for it, probe in probes.items()
            if matcher.rank(FaceImage(None, None, Description(probe, 0.7, 1), 50))[1]
        )

    assert 0.25 < least_cosine(1) < least_cosine(10) < least_cosine(100)


def test_the_local_spectrum_is_a_windowed_fourier_transform():
    grey = np.random.default_rng(0).integers(0, 256, (11, 11), np.uint8)
    window = cv2.getGaussianKernel(11, 11 / 4)

    real, imaginary = lfd.local_spectrum(grey, 11)[:, :, 5, 5]

    whole = np.fft.fft2(np.fft.ifftshift(grey * (window @ window.T)))
    np.testing.assert_allclose(real + 1j * imaginary, whole[[0, 1, 1, -1], [1, 0, 1, 1]], atol=1e-3)


@pytest.mark.parametrize(("enhanced", "planes", "bits"), [(False, 4, 8), (True, 12, 12)])
@pytest.mark.parametrize("phase", [False, True])
def test_descriptors_have_the_papers_sizes(portrait, phase, enhanced, planes, bits):
    descriptor = lfd.Descriptor(phase, enhanced)

    codes = descriptor.codes(lfd.local_spectrum(portrait[..., 1], 11))

    assert (len(codes), codes.max(), planes * 16 * descriptor.bins) == (planes, 2**bits - 1, 3072)


@given(st.lists(st.lists(st.floats(0.01, 2), min_size=3, max_size=3), min_size=1, max_size=6))
def test_the_surest_scale_wins(by_scale):
    winner = lfd.competition([np.array(distances) for distances in by_scale])

    assert 0 <= max(lfd.confidence(np.array(it)) for it in by_scale) == lfd.confidence(winner) < 1


def test_the_twelve_degradations_blur_and_do_not_shift():
    dot = np.zeros((96, 96), np.float32)
    dot[44:52, 44:52] = 1

    moments = [cv2.moments(degrade(dot)) for degrade in degradations().values()]

    assert len(moments) == 12
    np.testing.assert_allclose([(m["m10"] / m["m00"], m["m01"] / m["m00"]) for m in moments], 47.5, atol=0.3)
    assert all(np.abs(degrade(dot) - dot).max() > 0.1 for degrade in degradations().values())
