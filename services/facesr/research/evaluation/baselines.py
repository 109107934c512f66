"""The programs that facesr is timed against. Each runs as its own process and imports only what it needs.

python -m facesr.research.evaluation.baselines decode|opencv|openvino|stills FILE_OR_FOLDER [YUNET_ONNX]
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def decode(videos: list[Path]) -> None:
    """Only decode, on one thread. No program that reads stride frame can be faster."""
    import av

    for video in videos:
        with av.open(video) as container:
            container.streams.video[0].cctx.thread_count = 1
            for _ in container.decode(video=0):
                pass


def opencv(videos: list[Path], onnx: str) -> None:
    """Detect faces in sampled frames with OpenCV's YuNet."""
    _detect_faces(_sample_frames(videos), onnx)


def stills(pictures: list[Path], onnx: str) -> None:
    """Detect faces in picture files with OpenCV's YuNet."""
    import cv2

    _detect_faces((cv2.imread(str(path)) for path in pictures), onnx)


def openvino(videos: list[Path], onnx: str) -> None:
    """Run YuNet's network alone on facesr's runtime, with no box decoding or NMS."""
    import cv2

    from facesr.models.local import compile_for_cpu

    request = compile_for_cpu(Path(onnx), shapes=4)[0].create_infer_request()
    for bgr in _sample_frames(videos):
        padded = cv2.copyMakeBorder(bgr, 0, -bgr.shape[0] % 32, 0, -bgr.shape[1] % 32, cv2.BORDER_CONSTANT)
        request.infer([cv2.dnn.blobFromImage(padded)], share_inputs=True, share_outputs=True)


def _detect_faces(pictures: Iterator[Any], onnx: str) -> None:
    import cv2

    detector = cv2.FaceDetectorYN.create(onnx, "", (320, 320))
    for bgr in pictures:
        detector.setInputSize(bgr.shape[1::-1])
        detector.detect(bgr)


def _sample_frames(videos: list[Path], frames_per_s: float = 5) -> Iterator[Any]:
    """Yield about `frames_per_s` BGR frames of each second. The others get no colour conversion."""
    import cv2

    for video in videos:
        capture = cv2.VideoCapture(str(video), cv2.CAP_FFMPEG)
        stride, index = max(1, round(capture.get(cv2.CAP_PROP_FPS) / frames_per_s)), 0
        while capture.grab():
            if index % stride == 0:
                yield capture.retrieve()[1]
            index += 1


if __name__ == "__main__":
    program, footage = globals()[sys.argv[1]], Path(sys.argv[2])
    program(sorted(footage.iterdir()) if footage.is_dir() else [footage], *sys.argv[3:])
