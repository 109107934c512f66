"""The thresholds of `facesr enhance`. The shipped enhancer was trained with these values."""

from dataclasses import dataclass


@dataclass(frozen=True)
class EnhancementSettings:
    min_face_px: float = 48
    """Smaller faces are left as they are."""
    max_references: int = 2
    """A face uses this many references at a time. A third adds 0.02 dB, and takes a fifth longer."""
    roi_context: float = 1.1
    """The enhanced region's sides are this many times those of the face's box."""
    reference_context: float = 1.6
    """A reference's side is this many times the face's size, which leaves room for the face to move."""
    max_flow_face_px: float = 112
    """For a larger face, optical flow is estimated at half the resolution."""
    feather_share: float = 0.05
    """The correction fades to nothing over this share of the region's width and height, at each edge."""
    rescale_ratio: float = 1.12
    """References are scaled and encoded again when the face has grown or shrunk by this factor."""
    min_sharpness_ratio: float = 1.03
    """A new frame replaces one of a track's own references only if it is sharper by this factor."""


ENHANCEMENT = EnhancementSettings()
