"""The thresholds that make a face's pictures. A change here needs a new `METHOD_VERSION`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SelectionSettings:
    """How crops are cut and scored, and which of them make a burst."""

    context: float = 1.5
    """A crop's side is this many times the longer side of the face's box."""
    reach: int = 5
    """A burst is drawn from this many crops on each side of its anchor."""
    min_quality_share: float = 0.6
    """A crop below this share of the anchor's quality is turned, blurred or covered, and is left out."""
    buffer_bytes: int = 2**20
    """Bounds the crops that one track holds. A face over about 130 px gets fewer frames, and needs fewer."""
    ample_px: float = 100
    """Past this size, more pixels add less and less to a crop's quality."""
    grey_chroma_spread: float = 1.5
    """A picture whose colour channels have a smaller standard deviation is grey."""


@dataclass(frozen=True)
class AlignmentSettings:
    min_fit: float = 0.8
    """A frame is kept only if it correlates this well with the anchor's face after the affine fit."""
    max_distortion: float = 0.3
    """A frame is left out if any entry of its affine matrix is further than this from the identity's."""
    working_px: float = 48
    """A larger face is shrunk to about this size for the estimate, which bounds its cost."""
    ecc_iterations: int = 12
    ecc_epsilon: float = 2e-4
    """The affine fit stops after so many iterations, or when the correlation gains less than this."""
    flow_window_px: float = 3.0
    """The standard deviation of the optical flow's Gaussian window."""
    flow_damping: float = 50.0
    """Tikhonov damping, which keeps the flow at zero where the picture is flat."""
    flow_iterations: int = 2


@dataclass(frozen=True)
class FusionSettings:
    window_px: float = 2.0
    """A frame's squared difference from the anchor is averaged over a Gaussian window of this deviation."""
    outlier_factor: float = 3.0
    """Where that difference is this many times the burst's median, the frame has half its weight."""
    noise_floor: float = 4.0
    """This is added to the median, so that clean footage does not reject every small difference."""
    crisp_ratio: float = 0.46
    """A frame with this ratio of fine to coarser detail gains nothing from sharpening."""
    sharpening_gain: float = 10.0
    """The unsharp mask's amount is this many times the anchor's shortfall from `crisp_ratio`."""
    max_sharpening: float = 1.2
    sharpening_px: float = 1.3
    """The standard deviation of the unsharp mask's blur."""


@dataclass(frozen=True)
class RestorerSettings:
    tile_px: int = 224
    """A larger stack is restored in tiles of this side, to bound the memory. Triton takes none larger."""
    tile_margin_px: int = 40
    """This much of a tile's border is discarded, because the network lacks context there."""
    mirror_up_to_px: int = 96
    """A stack this small is also restored mirrored, and the two are averaged. Small faces gain most."""
    max_enlarged_px: int = 1024
    """A wider crop is left at its own size. Doubling it would take 100 MB and show nothing more."""


@dataclass(frozen=True)
class FidelitySettings:
    """When a restored picture is withheld."""

    min_agreement: float = 0.8
    """Every frame must agree this well. Between 1 and 2 in 100 true validation bursts fail this."""
    compared_px: float = 26
    """Larger faces are compared at this size, where features show and noise does not."""
    noise_blur_px: float = 0.6
    shading_blur_px: float = 3.0
    """Features are the band of detail between these two Gaussian blurs."""
    colour_blur_px: float = 0.8
    """Tone and colour are compared after this blur."""
    noise_variance: float = 20.0
    """This is added to the pictures' own variance, so that noise on a flat face is no disagreement."""
    lens_blurs_px: tuple[float, ...] = (0.0, 0.5, 0.8, 1.2)
    """The restored face is degraded with whichever of these blurs brings it nearest to the anchor."""

    min_face_score: float = 0.15
    """The detector must give a box this score. It is far below `min_score`, so most missed faces pass."""
    scored_px: int = 24
    """A box that the detector did not find itself is shown to it at this size."""
    scored_iou: float = 0.3
    """A detection that overlaps such a box by more than this gives it its score."""
    face_shares: tuple[float, ...] = (0.8, 0.45)
    """In a crop that comes with no box, the face is sought at these shares of its side, in turn."""


SELECTION = SelectionSettings()
ALIGNMENT = AlignmentSettings()
FUSION = FusionSettings()
RESTORER = RestorerSettings()
FIDELITY = FidelitySettings()
