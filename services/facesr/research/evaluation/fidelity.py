"""Does the fidelity check follow the true error, and catch bursts that it should?"""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from scipy.stats import spearmanr

from facesr.core.arrays import Pixels
from facesr.core.settings import Settings
from facesr.pipeline.engine import LocalEngine
from facesr.restoration.align import enlarge
from facesr.restoration.fidelity import face_in, measure
from facesr.restoration.still import aligned, checked
from facesr.upscaling.mlfdb import burst_folders, read_burst, read_label
from facesr.video.container import Video

_STRANGERS_EACH = 5
_APART = 20
"""Bursts of one person lie together in a set, so one this far along is someone else."""


def score_fidelity(folder: Path, background: Path) -> dict[str, str]:
    """`background` is a video in which small squares at random almost never hold a face."""
    engine, rng = LocalEngine(Settings()), np.random.default_rng(0)
    folders = burst_folders(folder)
    bursts = [read_burst(each) for each in folders]

    def is_withheld(stack: Pixels, crop: Pixels) -> bool:
        return checked(stack, *face_in(crop, engine.detect), range(len(stack)), engine.restorer)[0] is None

    scores, truths, withheld = [], [], 0
    for (frames, anchor), each in zip(bursts, folders, strict=True):
        stack = aligned(frames, anchor)[1]
        restored = engine.restorer(stack)
        scores.append(measure(restored, stack, face_in(frames[anchor], engine.detect)[0]).db)
        truths.append(cv2.PSNR(restored, read_label(each, frames[anchor])))
        withheld += is_withheld(stack, frames[anchor])

    let_in = caught = missed_forced = 0
    for place, (frames, anchor) in enumerate(bursts):
        for attempt in range(_STRANGERS_EACH):
            stranger = bursts[(place + rng.integers(_APART, len(bursts) - _APART)) % len(bursts)][0]
            mixed = [frames[anchor], *frames[:anchor], *stranger[:2]]
            alignment, stack = aligned(mixed, 0)
            if max(alignment.positions) > anchor:
                let_in += 1
                caught += is_withheld(stack, mixed[0])
            elif not attempt:
                unaligned = [enlarge([frame], alignment.warps, alignment.flows) for frame in stranger[:2]]
                missed_forced += not is_withheld(np.concatenate([stack, *unaligned]), mixed[0])

    objects = [
        is_withheld(aligned(frames, 3)[1], frames[3]) for frames in _squares(background, len(bursts), rng)
    ]
    thirds = [float(np.mean(third)) for third in np.array_split(np.array(truths)[np.argsort(scores)], 3)]
    return {
        "rank correlation with the true PSNR": f"{spearmanr(scores, truths).statistic:.2f}",
        "true PSNR, by thirds of the score": " / ".join(f"{third:.1f}" for third in thirds),
        "true bursts withheld": f"{withheld} of {len(bursts)}",
        "a stranger's frame passes alignment": f"{let_in} of {_STRANGERS_EACH * len(bursts)}",
        "of those, withheld": f"{caught} of {let_in}",
        "forced past alignment, and not withheld": str(missed_forced),
        "background withheld": f"{sum(objects)} of {len(objects)}",
    }


def _squares(video: Path, count: int, rng: np.random.Generator) -> Iterator[list[Pixels]]:
    frames = [frame.picture for frame in Video(video, video.name, Settings(max_seconds=1)).frames()][:7]
    for left, top in rng.integers(0, (frames[0].width - 32, frames[0].height - 32), (count, 2)).tolist():
        yield [picture.rgb(left, top, left + 32, top + 32) for picture in frames]
