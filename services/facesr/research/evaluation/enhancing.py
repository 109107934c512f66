"""Scores `enhance` as the RTFVE paper does: on the face, in calls compressed at three rates."""

from collections.abc import Iterable
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import cv2
import numpy as np

from facesr.core.arrays import Pixels
from facesr.core.errors import InputError
from facesr.core.frames import Picture
from facesr.detection.finder import FaceFinder
from facesr.enhancement.references import face_roi
from facesr.enhancement.video import enhance
from facesr.research.evaluation.calls import Call, largest_face, read_call
from facesr.research.evaluation.pictures import ssim
from facesr.video.stills import encode_png
from facesr.video.upright import as_stored

_FACE_PX = 220
"""Its window is then about 256 px square, as the paper's crops are."""
_CODECS = {"H.264": "libx264", "H.265": "libx265"}
_RATE_FACTORS = (36, 40, 44)
_EVERY = 4


def score_enhancer(videos: Iterable[Path], enhancer: str, with_references: bool) -> list[dict[str, object]]:
    finder = FaceFinder()
    calls = [call for path in videos if (call := read_call(path, finder, _FACE_PX))]
    if not calls:
        raise InputError("none of these videos has 40 frames with a face of 80 px or more")
    rows = []
    for (name, codec), crf in product(_CODECS.items(), _RATE_FACTORS):
        scores = [_before_and_after(call, codec, crf, finder, enhancer, with_references) for call in calls]
        (psnr, psnr_after), (likeness, likeness_after) = np.mean(scores, axis=0).T
        rows.append(
            {
                "video": f"{name}, CRF {crf}",
                "calls": len(calls),
                "PSNR, dB": f"{psnr:.2f}",
                "gain": f"{psnr_after - psnr:+.2f}",
                "SSIM": f"{likeness:.3f} to {likeness_after:.3f}",
            }
        )
    return rows


def _before_and_after(
    call: Call, codec: str, crf: int, finder: FaceFinder, enhancer: str, with_references: bool
) -> list[list[float]]:
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        references = [folder / f"{number}.png" for number in range(len(call.references) * with_references)]
        for path, rgb in zip(references, call.references, strict=False):
            path.write_bytes(encode_png(rgb))
        write_compressed(folder / "poor.mp4", call.frames, codec, crf)
        enhance(folder / "poor.mp4", folder / "mended.mp4", references, enhancer=enhancer, caption=False)
        clips = [_pictures(folder / "poor.mp4"), _pictures(folder / "mended.mp4")]
    scores = []
    for index in range(0, len(call.frames), _EVERY):
        if (face := largest_face(call.frames[index], finder)) is not None:
            region = face_roi(face).tolist()
            truth = Picture.from_rgb(call.frames[index]).rgb(*region)
            seen = (clip[index].rgb(*region) for clip in clips)
            scores.append([[cv2.PSNR(rgb, truth), ssim(rgb, truth)] for rgb in seen])
    return np.mean(scores, axis=0).tolist()


def write_compressed(path: Path, frames: Pixels, codec: str, crf: int) -> None:
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, 25, {"crf": str(crf), "x265-params": "log-level=none"})
        assert isinstance(stream, av.VideoStream)
        stream.cctx.height, stream.cctx.width = frames.shape[1:3]
        for rgb in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        container.mux(stream.encode(None))


def _pictures(path: Path) -> list[Picture]:
    with av.open(path) as container:
        return [as_stored(frame) for frame in container.decode(video=0)]
