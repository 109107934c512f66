"""The thresholds of `facesr compare`. `docs/papers.md` has the error rates that they give."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CompareSettings:
    min_face_px: float = 16
    min_quality: float = 0.25
    min_face_score: float = 0.5
    """A probe or a reference is refused if it is smaller, or if the embedder rates it lower."""
    min_score: float = 3.6
    score_per_decade: float = 0.9
    """`embedding` needs this standard score against one photo, and more for each ten times as many."""
    min_confidence: float = 0.2
    """The `elfd` method needs this confidence for a match in a large gallery."""
    small_gallery_margin: float = 0.5
    """This over the number of people is added to `min_confidence`, since few candidates differ by chance."""
    max_bystander_share: float = 0.6
    """A gallery photo is refused if its second face has more than this share of the first one's size."""
    max_tight_crop_px: int = 256
    """A picture up to this size may be a tight crop, so its middle is tried as a face if none is found."""


@dataclass(frozen=True)
class ELFDSettings:
    face_px: int = 128
    """Faces are resized to a square with this side."""
    scales_px: tuple[int, ...] = (11, 15, 19, 23, 27, 31)
    """These sizes of the Fourier transform's window compete."""
    grid_cells: int = 4
    """A face is split into this many rows and columns, and each cell has its own histograms."""
    ridge: float = 0.01
    """This weighs the L2 penalty when a probe is rebuilt from the gallery."""


COMPARE = CompareSettings()
ELFD = ELFDSettings()
