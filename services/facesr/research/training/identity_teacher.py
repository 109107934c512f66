"""Runs EdgeFace, whose embeddings the re-identification network learns to predict."""

import pickle
import tempfile
import warnings
from pathlib import Path

import cv2
import numpy as np
import torch

from facesr.core.arrays import Floats, Pixels
from facesr.core.errors import ModelError
from facesr.models.local import compile_for_cpu
from facesr.research.training.data.alignment import similarity
from facesr.research.training.networks.edgeface import FACE_PX, LANDMARKS, EdgeFace


class IdentityTeacher:
    """It runs in OpenVINO, whose depthwise convolutions are several times as fast as torch's on a CPU."""

    def __init__(self, checkpoint: Path) -> None:
        example = torch.zeros(1, FACE_PX, FACE_PX, 3, dtype=torch.uint8)
        # torch warns of the checkpoint's quantised tensors, and of each size that tracing makes constant.
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            traced = Path(folder) / "edgeface.onnx"
            try:
                network = EdgeFace(torch.load(checkpoint, map_location="cpu", weights_only=True))
                torch.onnx.export(network, (example,), traced, dynamo=False, opset_version=18)
            except (
                OSError,
                pickle.UnpicklingError,
                EOFError,
                AttributeError,
                LookupError,
                RuntimeError,
            ) as error:
                raise ModelError(f"{checkpoint} is not EdgeFace's edgeface_xs_q.pt") from error
            self._request = compile_for_cpu(traced, shapes=8)[0].create_infer_request()

    def __call__(self, rgb: Pixels, landmarks: Floats) -> Floats:
        """Return the embedding of the face with these five landmarks."""
        aligned = cv2.warpAffine(rgb, similarity(landmarks, np.array(LANDMARKS)), (FACE_PX, FACE_PX))
        return np.array(self._request.infer(aligned[None])[0][0])
