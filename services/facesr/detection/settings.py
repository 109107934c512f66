"""The thresholds of the motion gate and the detector. A change here needs a new `METHOD_VERSION`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MotionGateSettings:
    cell_px: int = 8
    """Motion is found on a grid of cells of this side, which the picture is halved three times to reach."""
    margin_cells: int = 2
    """A region of interest reaches this far beyond the cells that changed."""
    min_change: int = 7
    """A change of fewer brightness levels, after averaging over 4x4 pixels, is not motion."""
    noise_factor: int = 5
    """In a noisy picture, the threshold rises to this multiple of the median change."""
    max_noise: int = 3
    """A higher median change comes from a moving camera, not from noise, and must not hide what moves."""
    whole_picture_share: float = 0.7
    """If the regions cover more, as after a change of light, the whole picture is searched."""
    track_context: float = 1.5
    """The region around a tracked face is this many times the face's width and height."""


@dataclass(frozen=True)
class NmsSettings:
    iou_threshold: float = 0.35
    """A candidate that overlaps a better one by more than this is suppressed."""
    voting_iou: float = 0.6
    """Candidates that overlap a kept box by more than this vote on its position."""
    max_candidates: int = 20_000
    """Only this many of the best candidates are considered."""
    nested_share: float = 0.8
    """Two boxes are nested if they share more than this much of the smaller one's area."""
    nested_max_area_ratio: float = 9
    """Nested boxes whose areas differ by this factor or more are two faces."""


@dataclass(frozen=True)
class DetectorSettings:
    min_pyramid_side_px: int = 80
    """A level of the image pyramid with a shorter side than this is the last."""
    min_downscaled_face_px: float = 16
    """A smaller face in a downscaled level is dropped, because the level before shows it better."""
    tile_overlap_px: int = 160
    """Neighbouring tiles overlap by this much, so that one of them shows each face whole."""
    edge_px: float = 2
    """A box this near to an edge where the picture was cut may be part of a face, and is dropped."""


MOTION_GATE = MotionGateSettings()
NMS = NmsSettings()
DETECTOR = DetectorSettings()
