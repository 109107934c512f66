"""The programs that `restore` is timed against. Each runs as its own process and imports only what it needs.

python baselines.py decode VIDEO
python baselines.py yunet VIDEO ONNX
"""

import sys

_DETECTIONS_PER_S = 5


def decode(video: str) -> None:
    import av

    with av.open(video) as container:
        container.streams.video[0].codec_context.thread_count = 1
        for _ in container.decode(video=0):
            pass


def yunet(video: str, onnx: str) -> None:
    """OpenCV with YuNet at its cheapest: one thread, and no colour conversion of skipped frames."""
    import cv2

    cv2.setNumThreads(1)
    capture = cv2.VideoCapture(video, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    every = max(1, round(capture.get(cv2.CAP_PROP_FPS) / _DETECTIONS_PER_S))
    sides = (int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)))
    detector = cv2.FaceDetectorYN.create(onnx, "", sides)
    index = 0
    while capture.grab():
        if index % every == 0:
            detector.detect(capture.retrieve()[1])
        index += 1


if __name__ == "__main__":
    if sys.argv[1] == "decode":
        decode(*sys.argv[2:])
    else:
        yunet(*sys.argv[2:])
