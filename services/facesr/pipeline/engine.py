"""The shared half of the pipeline: the detector and the restorer, in this process or on other replicas."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol

import av
import cv2
import numpy as np

from facesr import __version__
from facesr.core.boxes import Detections
from facesr.core.bursts import TrackResult
from facesr.core.concurrency import worker_count
from facesr.core.records import Face, ModelRecord, Provenance
from facesr.core.settings import Settings
from facesr.detection.detector import Detector, Region
from facesr.files import printable
from facesr.models.catalogue import find_model
from facesr.models.local import LocalRuntime
from facesr.models.runtime import Runtime
from facesr.pipeline.method import METHOD_VERSION
from facesr.restoration.faces import make_face
from facesr.restoration.restorer import Restorer


class Engine(Protocol):
    def models(self) -> list[ModelRecord]: ...

    def detect(self, regions: Sequence[Region], min_score: float) -> Detections: ...

    def start_face(self, result: TrackResult, settings: Settings) -> Future[Face]: ...


class LocalEngine:
    def __init__(self, settings: Settings) -> None:
        models = find_model("detector", settings.detector), find_model("restorer", settings.restorer)
        with ThreadPoolExecutor(len(models)) as loaders:
            detector, restorer = loaders.map(LocalRuntime, models)
        self._detector, self.restorer = Detector(detector), Restorer(restorer)
        self._restorer_pool = ThreadPoolExecutor(worker_count(), "faces")

    def models(self) -> list[ModelRecord]:
        return [model_record(stage.runtime) for stage in (self._detector, self.restorer)]

    def detect(self, regions: Sequence[Region], min_score: float) -> Detections:
        return self._detector(regions, min_score)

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
