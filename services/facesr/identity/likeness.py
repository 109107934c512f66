"""Says how alike two faces are, against how alike strangers are in pictures of that quality."""

from collections.abc import Sequence

import numpy as np

from facesr.core.arrays import Floats
from facesr.identity.description import Description
from facesr.identity.settings import LIKENESS, LikenessSettings


def pooled(views: Sequence[Description]) -> Description:
    """Return one description of several views of a face, in which the better views count for more."""
    embeddings, qualities, face_scores = map(np.array, zip(*views, strict=True))
    weights = (qualities**2 + 1e-6).astype(np.float32)
    embedding = weights @ embeddings
    quality, face_score = (float(np.average(it, weights=weights)) for it in (qualities, face_scores))
    return Description(embedding / max(float(np.linalg.norm(embedding)), 1e-9), quality, face_score)


def pair_quality(first: Floats | float, second: Floats | float) -> Floats:
    return np.asarray(np.sqrt(np.multiply(first, second)))


def standard_score(cosine: Floats | float, quality: Floats, settings: LikenessSettings = LIKENESS) -> Floats:
    """Return by how many standard deviations a cosine exceeds that of two strangers of this pair quality."""
    mean, spread = (
        np.interp(quality, settings.qualities, it)
        for it in (settings.stranger_means, settings.stranger_spreads)
    )
    return np.asarray((cosine - mean) / spread)


def standard_scores(first: Sequence[Description], second: Sequence[Description]) -> Floats:
    """Return the standard score of each of the first faces with each of the second."""
    embeddings = [np.array([it.embedding for it in faces]) for faces in (first, second)]
    qualities = [np.array([it.quality for it in faces]) for faces in (first, second)]
    return standard_score(embeddings[0] @ embeddings[1].T, pair_quality(qualities[0][:, None], qualities[1]))
