"""Scores `enhance` as the RTFVE paper does: on the face, in calls compressed at three rates."""

from collections.abc import Iterable
from dataclasses import dataclass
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
from facesr.research.evaluation.calls import CALLS, Call, largest_face, read_call
from facesr.research.evaluation.damage import quiet_options
from facesr.research.evaluation.image_metrics import ssim
from facesr.video.stills import encode_png
from facesr.video.upright import as_stored

_ENCODERS = {"H.264": "libx264", "H.265": "libx265"}


@dataclass(frozen=True)
class EnhancerProtocol:
    face_px: float = 220
    """Larger faces are shrunk to this size, so the scored region is about 256 px square, as in the paper."""
    rate_factors: tuple[int, ...] = (36, 40, 44)
    """Each call is compressed at each of these CRFs, which are the paper's."""
    frame_stride: int = 4
    """One frame in this many is scored."""


PROTOCOL = EnhancerProtocol()


def score_enhancer(
    videos: Iterable[Path], enhancer: str, with_references: bool, protocol: EnhancerProtocol = PROTOCOL
) -> list[dict[str, object]]:
    """Return a table's row for each codec and CRF."""
    finder = FaceFinder()
    calls = [call for path in videos if (call := read_call(path, finder, protocol.face_px))]
    if not calls:
        raise InputError(
            f"none of these videos has {CALLS.first_frame + CALLS.min_frames} frames "
            f"with a face of {CALLS.min_face_px:g} px or more"
        )
    rows = []
    for (name, codec), crf in product(_ENCODERS.items(), protocol.rate_factors):
        scores = [
            _score_clips(
                call, _compress_and_enhance(call, codec, crf, enhancer, with_references), finder, protocol
            )
            for call in calls
        ]
        (psnr_before, psnr_after), (ssim_before, ssim_after) = np.mean(scores, axis=0).T
        rows.append(
            {
                "video": f"{name}, CRF {crf}",
                "calls": len(calls),
                "PSNR, dB": f"{psnr_before:.2f}",
                "gain": f"{psnr_after - psnr_before:+.2f}",
                "SSIM": f"{ssim_before:.3f} to {ssim_after:.3f}",
            }
        )
    return rows


def _compress_and_enhance(
    call: Call, codec: str, crf: int, enhancer: str, with_references: bool
) -> list[list[Picture]]:
    """Return the frames of the compressed file, and those of the enhanced file."""
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        compressed, enhanced = folder / "compressed.mp4", folder / "enhanced.mp4"
        references = [folder / f"{number}.png" for number in range(len(call.references) * with_references)]
        for path, rgb in zip(references, call.references, strict=False):
            path.write_bytes(encode_png(rgb))
        _write_compressed(compressed, call.frames, codec, crf)
        enhance(compressed, enhanced, references, enhancer=enhancer, caption=False)
        return [_read_pictures(compressed), _read_pictures(enhanced)]


def _score_clips(
    call: Call, clips: list[list[Picture]], finder: FaceFinder, protocol: EnhancerProtocol
) -> list[list[float]]:
    """Return each clip's mean PSNR and SSIM on the face, against the sharp call."""
    scores = []
    for index in range(0, len(call.frames), protocol.frame_stride):
        if (face := largest_face(call.frames[index], finder)) is not None:
            roi = face_roi(face).tolist()
            truth = Picture.from_rgb(call.frames[index]).rgb(*roi)
            crops = (clip[index].rgb(*roi) for clip in clips)
            scores.append([[cv2.PSNR(rgb, truth), ssim(rgb, truth)] for rgb in crops])
    return np.mean(scores, axis=0).tolist()


def _write_compressed(path: Path, frames: Pixels, codec: str, crf: int) -> None:
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, 25, {"crf": str(crf), **quiet_options(codec)})
        assert isinstance(stream, av.VideoStream)
        stream.cctx.height, stream.cctx.width = frames.shape[1:3]
        for rgb in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        container.mux(stream.encode(None))


def _read_pictures(path: Path) -> list[Picture]:
    with av.open(path) as container:
        return [as_stored(frame) for frame in container.decode(video=0)]
