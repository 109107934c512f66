"""Packs compressed faces with their truth and references, for RTFVE."""

import logging
import zlib
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.random import Generator

from facesr.comparison.gallery import Person
from facesr.core import boxes
from facesr.core.errors import InputError
from facesr.core.frames import Picture
from facesr.enhancement.references import crop_reference, face_roi, flow_maps
from facesr.enhancement.settings import ENHANCEMENT
from facesr.research.evaluation import damage
from facesr.research.evaluation.calls import Call, largest_face, read_call
from facesr.research.training.data.labelled import FindFaces
from facesr.research.training.data.shards import Record
from facesr.video.stills import is_still


def calls_of(people: Iterable[Person], find_faces: FindFaces, each: int) -> Iterator[Record]:
    for name, paths in people:
        rng = np.random.default_rng(zlib.crc32(name.encode()))
        for path in (path for path in paths if not is_still(path)):
            try:
                call = read_call(path, find_faces, rng.uniform(140, 270))
            except InputError as error:
                logging.getLogger(__name__).warning("left out %s", error)
                continue
            if call:
                for _ in range(each):
                    yield from _records(call, find_faces, rng)


def _records(call: Call, find_faces: FindFaces, rng: Generator, frames_kept: int = 5) -> Iterator[Record]:
    """Compress the call once, and yield records of `frames_kept` random frames."""
    options = {"crf": str(int(rng.triangular(28, 40, 47))), "preset": str(rng.choice(["veryfast", "fast"]))}
    compressed = damage.transcode(call.frames, "hevc" if rng.random() < 0.4 else "h264", options)
    # Without sharp references, a track's own frames stand in.
    sources = (
        call.references
        if rng.random() < 0.8
        else list(compressed[rng.choice(len(compressed), ENHANCEMENT.max_references)])
    )
    found = [(rgb, face) for rgb in sources if (face := largest_face(rgb, find_faces)) is not None]
    for index in rng.choice(len(compressed), frames_kept, replace=False):
        face = largest_face(compressed[index], find_faces)
        if face is None or not found:
            continue
        size_px = float(boxes.size(face)) * rng.uniform(0.93, 1.07)
        references = np.stack([crop_reference(Picture.from_rgb(rgb), box, size_px) for rgb, box in found])
        region = face_roi(face)
        frame, truth = (
            Picture.from_rgb(clip[index]).rgb(*region.tolist()) for clip in (compressed, call.frames)
        )
        maps = flow_maps(frame, face - np.tile(region[:2], 2), references)
        yield {"frame": frame, "truth": truth, "references": references, "maps": maps}
