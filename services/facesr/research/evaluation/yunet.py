"""Runs YuNet (Wu et al., 2023) through OpenCV. It is the peer in benchmarks, and a teacher in training."""

from pathlib import Path

import cv2
import numpy as np

from facesr.core.arrays import Pixels
from facesr.core.boxes import Detections
from facesr.core.errors import ModelError


class YuNet:
    def __init__(self, onnx_path: Path, min_score: float, nms_iou: float = 0.45) -> None:
        try:
            self._network = cv2.FaceDetectorYN.create(str(onnx_path), "", (320, 320), min_score, nms_iou)
        except cv2.error as error:
            raise ModelError(f"{onnx_path} is not a YuNet ONNX file") from error

    def __call__(self, rgb: Pixels) -> Detections:
        self._network.setInputSize((rgb.shape[1], rgb.shape[0]))
        _, rows = self._network.detect(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))
        if rows is None:
            return Detections.empty()
        xyxy = np.hstack([rows[:, :2], rows[:, :2] + rows[:, 2:4]])
        return Detections(xyxy, rows[:, 14], rows[:, 4:14].reshape(-1, 5, 2))
