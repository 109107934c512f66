"""Measures how well the fidelity check follows the true error, and which bad bursts it catches."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.stats import spearmanr

from facesr.core.arrays import Pixels
from facesr.core.errors import InputError
from facesr.core.settings import Settings
from facesr.pipeline.engine import LocalEngine
from facesr.restoration.align import enlarge
from facesr.restoration.fidelity import face_in, measure
from facesr.restoration.still import aligned, checked
from facesr.upscaling.mlfdb import burst_folders, read_burst, read_label
from facesr.video.container import Video


@dataclass(frozen=True)
class FidelityProtocol:
    trials_per_burst: int = 5
    """Each burst is mixed with a stranger's frames this many times."""
    stranger_offset: int = 20
    """One person's bursts lie together in a set, so a burst at least this far away shows someone else."""
    background_px: int = 32
    """The squares of background that are offered as faces have this side."""


PROTOCOL = FidelityProtocol()


def score_fidelity(folder: Path, background: Path, protocol: FidelityProtocol = PROTOCOL) -> dict[str, str]:
    """Run the check on true bursts, on bursts mixed with a stranger's frames, and on background.

    `background` is a video in which small random squares almost never hold a face.
    """
    engine, rng = LocalEngine(Settings()), np.random.default_rng(0)
    folders, offset = burst_folders(folder), protocol.stranger_offset
    if len(folders) <= 2 * offset:
        raise InputError(f"{folder}: this needs more than {2 * offset} bursts, to draw strangers from")
    bursts = [read_burst(each) for each in folders]

    def is_withheld(stack: Pixels, crop: Pixels) -> bool:
        return checked(stack, *face_in(crop, engine.detect), range(len(stack)), engine.restorer)[0] is None

    scores, true_psnrs, withheld = [], [], 0
    for (frames, anchor), each in zip(bursts, folders, strict=True):
        stack = aligned(frames, anchor)[1]
        restored = engine.restorer(stack)
        scores.append(measure(restored, stack, face_in(frames[anchor], engine.detect)[0]).db)
        true_psnrs.append(cv2.PSNR(restored, read_label(each, frames[anchor])))
        withheld += is_withheld(stack, frames[anchor])

    passed_alignment = caught = missed_when_forced = 0
    for index, (frames, anchor) in enumerate(bursts):
        for trial in range(protocol.trials_per_burst):
            stranger = bursts[(index + rng.integers(offset, len(bursts) - offset)) % len(bursts)][0]
            mixed = [frames[anchor], *frames[:anchor], *stranger[:2]]
            alignment, stack = aligned(mixed, 0)
            if max(alignment.positions) > anchor:
                passed_alignment += 1
                caught += is_withheld(stack, mixed[0])
            elif not trial:
                unaligned = [enlarge([frame], alignment.warps, alignment.flows) for frame in stranger[:2]]
                missed_when_forced += not is_withheld(np.concatenate([stack, *unaligned]), mixed[0])

    squares = _background_bursts(background, len(bursts), protocol.background_px, rng)
    background_withheld = sum(is_withheld(aligned(frames, 3)[1], frames[3]) for frames in squares)
    thirds = [float(np.mean(third)) for third in np.array_split(np.array(true_psnrs)[np.argsort(scores)], 3)]
    trials = protocol.trials_per_burst * len(bursts)
    return {
        "rank correlation with the true PSNR": f"{spearmanr(scores, true_psnrs).statistic:.2f}",
        "true PSNR, by thirds of the score": " / ".join(f"{third:.1f}" for third in thirds),
        "true bursts withheld": f"{withheld} of {len(bursts)}",
        "a stranger's frame passes alignment": f"{passed_alignment} of {trials}",
        "of those, withheld": f"{caught} of {passed_alignment}",
        "forced past alignment, and not withheld": str(missed_when_forced),
        "background withheld": f"{background_withheld} of {len(bursts)}",
    }


def _background_bursts(
    video: Path, count: int, side_px: int, rng: np.random.Generator
) -> Iterator[list[Pixels]]:
    """Yield bursts of random squares from the video's first seven frames."""
    frames = [frame.picture for frame in Video(video, video.name, Settings(max_seconds=1)).frames()][:7]
    limits = (frames[0].width - side_px, frames[0].height - side_px)
    for left, top in rng.integers(0, limits, (count, 2)).tolist():
        yield [picture.rgb(left, top, left + side_px, top + side_px) for picture in frames]
