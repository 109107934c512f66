"""How far an honest result may lie from what this machine and this release make of its source."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RebuildTolerances:
    """These apply to a rebuild on another processor, runtime or library version. On the same, none does."""

    min_psnr_db: float = 48
    max_levels: int = 16
    """An enlarged picture must be this near to its rebuild: overall, and at each pixel."""
    original_levels: int = 1
    """`original` may differ by so many levels, because colour conversion rounds differently."""
    fit: float = 0.005
    agreement: float = 0.01
    fidelity_db: float = 0.35
    size_px: float = 0.11
    box: float = 0.05
    score: float = 0.005
    quality: float = 0.005
    """Each of these fields may differ by so much, where the same frames and boxes are found again."""
    other_precision_score: float = 0.25
    """The detector's score for one box may differ by so much between two precisions."""

    time_s: float = 1e-5
    """Times are recorded to the microsecond. This tolerance applies on any machine."""
    cut_duration_s: float = 1.0
    """The duration of a source whose reading was interrupted may be off by this much, on any machine."""


@dataclass(frozen=True)
class LikenessTolerances:
    """These apply to an enlarged picture that cannot be rebuilt, and is compared with its anchor frame."""

    compared_px: float = 24
    """Both are shrunk until the face is at most this large."""
    blur_px: float = 0.8
    """Both are then blurred, which takes away the noise and the sharpening in which they honestly differ."""
    noise_variance: float = 20
    """This is added to their own variance, so that noise on a flat face is no difference."""
    min_concordance: float = 0.92
    """Lin's concordance must reach this over the whole crop, and within the face's box."""
    fidelity_db: float = 0.35
    """`fidelity_db` must be this near to that of the stored picture."""


@dataclass(frozen=True)
class TrackTolerances:
    """These apply where the search is not reproduced, because another machine or release made it."""

    min_score_share: float = 0.6
    """People are followed again with this share of `min_score`, so as to see all that another machine did."""
    min_similarity: float = 0.45
    min_size_ratio: float = 0.5
    extra_gap_s: float = 0.5
    """Two tracklets may be one person at these looser limits of `LinkSettings`, and after a longer gap."""
    min_iou: float = 0.3
    """A recorded box is on a tracklet that it overlaps by this much."""
    end_slack_s: float = 0.75
    end_similarity: float = 0.5
    end_speed: float = 6
    """A box that is on no tracklet must be this near in time to an end of one, and this like it.

    It may be one face size away from that end, and so many more for each second.
    """
    same_end_s: float = 0.3
    """A time with no box on record may be another person's first or last, if it is this near to that."""
    clear_margin: float = 0.4
    clear_s: float = 0.5
    """No machine misses a face whose score is this share of the way from `min_score` to 1, for so long."""
    max_unrecorded_s: float = 1.5
    """The record may lack this much of the time for which such a face is clearly detected."""


REBUILD = RebuildTolerances()
LIKENESS = LikenessTolerances()
TRACKS = TrackTolerances()
