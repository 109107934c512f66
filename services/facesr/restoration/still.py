"""Makes the three pictures of a burst: aligns, fuses, restores and checks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from facesr.core.arrays import Floats, Pixels
from facesr.core.bursts import Burst, FaceCrop
from facesr.core.settings import Settings
from facesr.restoration.align import Alignment, align, enlarge
from facesr.restoration.fidelity import Fidelity, measure
from facesr.restoration.fuse import fuse
from facesr.restoration.settings import FIDELITY, RESTORER, FidelitySettings

Restore = Callable[[Pixels], Pixels]


@dataclass(frozen=True)
class Still:
    crops: list[FaceCrop]
    """The crops that went into the pictures, anchor first."""
    fits: list[float]
    original: Pixels
    fused: Pixels
    restored: Pixels | None
    not_restored: str | None
    fidelity: Fidelity | None = None


def aligned(frames: Sequence[Pixels], anchor: int, face: Floats | None = None) -> tuple[Alignment, Pixels]:
    """Return the frames that fit the anchor, and their stack on its grid at twice the size."""
    alignment = align(frames, anchor, face)
    return alignment, enlarge([frames[i] for i in alignment.positions], alignment.warps, alignment.flows)


def make_still(burst: Burst, restore: Restore, settings: Settings, doubtful: bool = False) -> Still:
    """Make the pictures from only what the record keeps of the burst, so that they can be made again."""
    anchor = replace(burst.crops[0], box=burst.crops[0].box.round(2))
    if len(anchor.rgb) > RESTORER.max_enlarged_px:
        return Still(
            [anchor], [1.0], anchor.rgb, anchor.rgb, None, "the face is large and needs no enlarging"
        )
    crops = [anchor, *sorted(burst.crops[1:], key=lambda crop: (crop.time.index, crop.time.field))]
    alignment, stack = aligned([crop.rgb for crop in crops], 0, anchor.box_in_crop)
    crops = [crops[position] for position in alignment.positions]
    restored = fidelity = None
    if doubtful:
        reason: str | None = "this is probably no face"
    elif anchor.size_px < settings.min_restore_px:
        reason = f"the face is under {settings.min_restore_px:g} px, too small to restore honestly"
    elif anchor.size_px > settings.max_restore_px:
        reason = f"the face is over {settings.max_restore_px:g} px and needs no enlarging"
    else:
        indices = [crop.time.index for crop in crops]
        restored, fidelity, reason = checked(
            stack, anchor.box_in_crop, round(anchor.score, 3), indices, restore
        )
    return Still(crops, alignment.fits, anchor.rgb, fuse(stack), restored, reason, fidelity)


def checked(
    stack: Pixels,
    face: Floats,
    score: float,
    indices: Sequence[int],
    restore: Restore,
    settings: FidelitySettings = FIDELITY,
) -> tuple[Pixels | None, Fidelity | None, str | None]:
    """Return the restored picture and its fidelity, or the reason why the frames do not support one."""
    if score < settings.min_face_score:
        return None, None, "the detector sees no face here, and the restorer knows only faces"
    restored = restore(stack)
    fidelity = measure(restored, stack, face, settings)
    against = sorted(
        {
            index
            for index, agreement in zip(indices, fidelity.agreements, strict=True)
            if agreement < settings.min_agreement
        }
    )
    if not against:
        return restored, fidelity, None
    frames = f"frame{'s' * (len(against) > 1)} {', '.join(map(str, against))}"
    return None, fidelity, f"the restored face does not agree with {frames}"
