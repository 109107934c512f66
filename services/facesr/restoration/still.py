"""Makes the three pictures of a burst: aligns, fuses, restores and checks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from facesr.core.arrays import Floats, Pixels
from facesr.core.bursts import Burst, FaceCrop
from facesr.core.settings import Settings
from facesr.restoration.align import Alignment, align, enlarge
from facesr.restoration.fidelity import MIN_AGREEMENT, MIN_FACE_SCORE, Fidelity, measure
from facesr.restoration.fuse import fuse

Restore = Callable[[Pixels], Pixels]
_MAX_ENLARGED_PX = 1024
"""A wider crop is left at its own size: doubling it would take 100 MB and show nothing more."""


@dataclass(frozen=True)
class Still:
    crops: list[FaceCrop]
    """Those that went into the pictures, anchor first."""
    fits: list[float]
    original: Pixels
    fused: Pixels
    restored: Pixels | None
    not_restored: str | None
    fidelity: Fidelity | None = None


def aligned(frames: Sequence[Pixels], anchor: int, face: Floats | None = None) -> tuple[Alignment, Pixels]:
    """The frames that fit the anchor, and their stack on its grid at twice the size."""
    alignment = align(frames, anchor, face)
    return alignment, enlarge([frames[i] for i in alignment.positions], alignment.warps, alignment.flows)


def make_still(burst: Burst, restore: Restore, settings: Settings) -> Still:
    """It uses only what the record keeps of the burst, so that the record can make it again."""
    anchor = replace(burst.crops[0], box=burst.crops[0].box.round(2))
    if len(anchor.rgb) > _MAX_ENLARGED_PX:
        return Still(
            [anchor], [1.0], anchor.rgb, anchor.rgb, None, "the face is large and needs no enlarging"
        )
    views = [anchor, *sorted(burst.crops[1:], key=lambda view: (view.time.index, view.time.field))]
    alignment, stack = aligned([view.rgb for view in views], 0, anchor.box_in_crop)
    views = [views[position] for position in alignment.positions]
    restored = fidelity = None
    if anchor.size_px < settings.min_restore_px:
        reason: str | None = (
            f"the face is under {settings.min_restore_px:g} px, too small to restore honestly"
        )
    elif anchor.size_px > settings.max_restore_px:
        reason = f"the face is over {settings.max_restore_px:g} px and needs no enlarging"
    else:
        names = [view.time.index for view in views]
        restored, fidelity, reason = checked(
            stack, anchor.box_in_crop, round(anchor.score, 3), names, restore
        )
    return Still(views, alignment.fits, anchor.rgb, fuse(stack), restored, reason, fidelity)


def checked(
    stack: Pixels, face: Floats, score: float, names: Sequence[int], restore: Restore
) -> tuple[Pixels | None, Fidelity | None, str | None]:
    """The restored picture and its fidelity, or why the frames, so named, do not support one."""
    if score < MIN_FACE_SCORE:
        return None, None, "the detector sees no face here, and the restorer knows only faces"
    restored = restore(stack)
    fidelity = measure(restored, stack, face)
    against = sorted(
        {name for name, it in zip(names, fidelity.agreements, strict=True) if it < MIN_AGREEMENT}
    )
    if not against:
        return restored, fidelity, None
    frames = f"frame{'s' * (len(against) > 1)} {', '.join(map(str, against))}"
    return None, fidelity, f"the restored face does not agree with {frames}"
