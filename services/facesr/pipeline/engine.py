"""The shared half of the pipeline: its three models, in this process or on other replicas."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol

import av
import cv2
import numpy as np

from facesr import __version__
from facesr.core.arrays import Pixels
from facesr.core.boxes import Detections
from facesr.core.bursts import TrackResult
from facesr.core.concurrency import worker_count
from facesr.core.records import Face, ModelRecord, Provenance
from facesr.core.settings import Settings
from facesr.detection.detector import Detector, Region
from facesr.files import printable
from facesr.identity.description import Description
from facesr.identity.embedder import Embedder
from facesr.models.catalogue import PIPELINE_ROLES, find_model
from facesr.models.local import LocalRuntime
from facesr.models.runtime import Runtime
from facesr.pipeline.method import METHOD_VERSION
from facesr.restoration.faces import make_face
from facesr.restoration.restorer import Restorer


class Engine(Protocol):
    def models(self) -> list[ModelRecord]: ...

    def detect(self, regions: Sequence[Region], min_score: float) -> Detections: ...

    def embed(self, crops: Sequence[Pixels]) -> list[Description]: ...

    def start_face(self, result: TrackResult, settings: Settings) -> Future[Face]: ...


class LocalEngine:
    def __init__(self, settings: Settings) -> None:
        models = [find_model(role, getattr(settings, role)) for role in PIPELINE_ROLES]
        with ThreadPoolExecutor(len(models)) as loaders:
            detector, restorer, embedder = loaders.map(LocalRuntime, models)
        self._detector, self.restorer = Detector(detector), Restorer(restorer)
        self._embedder = Embedder(embedder)
        self._restorer_pool = ThreadPoolExecutor(worker_count(), "faces")

    def models(self) -> list[ModelRecord]:
        return [model_record(stage.runtime) for stage in (self._detector, self.restorer, self._embedder)]

    def detect(self, regions: Sequence[Region], min_score: float) -> Detections:
        return self._detector(regions, min_score)

    def embed(self, crops: Sequence[Pixels]) -> list[Description]:
        return self._embedder(crops)

    def start_face(self, result: TrackResult, settings: Settings) -> Future[Face]:
        return self._restorer_pool.submit(make_face, result, self.restorer, settings)


def model_record(runtime: Runtime) -> ModelRecord:
    model = runtime.model
    return ModelRecord(
        name=printable(model.name),
        role=model.role,
        sha256=model.sha256,
        runtime=runtime.description,
        processor=runtime.processor,
        trained_on=runtime.facts.trained_on,
        terms=runtime.facts.terms,
    )


def software() -> dict[str, str]:
    return {"facesr": __version__, "PyAV": av.__version__, "OpenCV": cv2.__version__, "NumPy": np.__version__}


def provenance(engine: Engine, settings: Settings) -> Provenance:
    return Provenance(
        software=software(),
        method=METHOD_VERSION,
        models=engine.models(),
        settings=settings.model_dump(),
    )
