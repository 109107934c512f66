"""Runs the Enhanced LFD paper's experiment on Yale A: a sharp gallery, and degraded probes."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from facesr.comparison import lfd
from facesr.comparison.matchers import grey_face
from facesr.comparison.settings import ELFD
from facesr.core import boxes
from facesr.core.arrays import Floats, Indices, Pixels
from facesr.core.errors import InputError
from facesr.detection.finder import FaceFinder

_GALLERY_PER_PERSON = 5
"""The paper's protocol enrols this many of each person's eleven pictures. The others are probes."""
_DESCRIPTORS = {
    f"{'e' * enhanced}l{'p' if phase else 'm'}d": lfd.Descriptor(phase, enhanced)
    for phase, enhanced in product((False, True), repeat=2)
}
_KERNELS_PX = (19, 17, 15, 27, 13, 21, 23, 23)
"""The sizes of the eight camera shakes of Levin et al., 2009, which the paper uses."""


def _shake_kernel(side_px: int, rng: np.random.Generator) -> Floats:
    """Return a camera-shake kernel, which is the trace of a smooth random walk."""
    steps = cv2.GaussianBlur(rng.normal(0, 1, (400, 2)), (1, 0), 0.1, sigmaY=25)
    path = np.cumsum(steps, axis=0)
    path = (path - path.mean(axis=0)) * (side_px - 1) / np.ptp(path, axis=0).max()
    edges = np.arange(-side_px, side_px + 2) - 0.5
    kernel = cv2.GaussianBlur(np.histogram2d(path[:, 0], path[:, 1], (edges, edges))[0], (0, 0), 0.6)
    return kernel / kernel.sum()


def degradations() -> dict[str, Callable[[Pixels], Pixels]]:
    """Return the paper's twelve degradations by name: two low resolutions and ten blurs."""

    def low_resolution(factor: int, grey: Pixels) -> Pixels:
        small = cv2.resize(grey, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
        return cv2.resize(small, grey.shape[::-1], interpolation=cv2.INTER_CUBIC)

    rng, gaussian = np.random.default_rng(0), cv2.getGaussianKernel(7, 3)
    # Five diagonal steps are 7 px.
    kernels = {"Gaussian": gaussian @ gaussian.T, "motion": np.eye(5)[::-1] / 5}
    kernels |= {f"kernel {i}": _shake_kernel(side_px, rng) for i, side_px in enumerate(_KERNELS_PX, start=1)}
    blurs = {name: partial(cv2.filter2D, ddepth=-1, kernel=kernel) for name, kernel in kernels.items()}
    return {"LR2": partial(low_resolution, 2), "LR4": partial(low_resolution, 4), **blurs}


def read_yale(folders: Iterable[Path]) -> tuple[list[Pixels], Indices]:
    """Return the face crop and the label of each `subjectNN.*`. A picture that occurs twice counts once."""
    finder, faces, names, seen = FaceFinder(), [], [], set()
    for path in sorted(path for folder in folders for path in folder.rglob("subject*.*") if path.is_file()):
        with Image.open(path) as image:
            rgb = np.asarray(image.convert("RGB"))
        if (digest := hashlib.sha256(rgb.tobytes()).digest()) not in seen and len(found := finder(rgb).xyxy):
            seen.add(digest)
            faces.append(grey_face(rgb, found[boxes.area(found).argmax()]))
            names.append(path.name.split(".")[0])
    if len(set(names)) < 2 or min(Counter(names).values()) <= _GALLERY_PER_PERSON:
        raise InputError("these folders do not hold Yale A's pictures, such as subject01.happy")
    return faces, np.unique(names, return_inverse=True)[1]


def score_yale(faces: list[Pixels], people: Indices, splits: int) -> dict[str, dict[str, float]]:
    """Return the percentage recognised by degradation and variant, over `splits` random galleries.

    A variant that ends in `s` uses a single scale, and one that ends in `c` the competition of all scales.
    """
    rng = np.random.default_rng(0)
    galleries = [
        np.concatenate(
            [
                rng.permutation(np.flatnonzero(people == person))[:_GALLERY_PER_PERSON]
                for person in set(people)
            ]
        )
        for _ in range(splits)
    ]
    degraders = degradations()
    distances: dict[tuple[str, str, int, int], list[Floats]] = {}
    for scale in ELFD.scales_px:
        sharp = [_codes(face, scale) for face in faces]
        classifiers = {
            (name, split): lfd.Classifier(descriptor, [sharp[i][name] for i in gallery], people[gallery])
            for (name, descriptor), (split, gallery) in product(_DESCRIPTORS.items(), enumerate(galleries))
        }
        for (degradation, degrade), (row, face) in product(degraders.items(), enumerate(faces)):
            codes = _codes(degrade(face), scale)
            for (name, split), classifier in classifiers.items():
                if row not in galleries[split]:
                    distances.setdefault((degradation, name, split, row), []).append(
                        classifier.distances(codes[name])
                    )

    correct: dict[str, dict[str, list[bool]]] = {degradation: {} for degradation in degraders}
    for (degradation, name, _, row), by_scale in distances.items():
        variants = {"c": lfd.competition(by_scale)} | (
            {} if _DESCRIPTORS[name].enhanced else {"s": by_scale[0]}
        )
        for suffix in sorted(variants, reverse=True):
            correct[degradation].setdefault(name + suffix, []).append(
                variants[suffix].argmin() == people[row]
            )
    table = {
        degradation: {name: 100 * float(np.mean(hits)) for name, hits in row.items()}
        for degradation, row in correct.items()
    }
    return table | {
        "average": {name: float(np.mean([row[name] for row in table.values()])) for name in table["LR2"]}
    }


def _codes(grey: Pixels, scale_px: int) -> dict[str, Indices]:
    spectrum = lfd.local_spectrum(grey, scale_px)
    return {name: descriptor.codes(spectrum) for name, descriptor in _DESCRIPTORS.items()}
