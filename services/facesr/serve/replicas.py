"""The detector's and the restorer's replicas. They keep no state between calls.

The embedder runs beside the detector, since it works on what a detection pass finds.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from facesr.core.arrays import Floats, Pixels
from facesr.core.boxes import Detections
from facesr.core.bursts import TrackResult
from facesr.core.errors import UnavailableError
from facesr.core.records import Face, ModelRecord
from facesr.core.settings import Settings
from facesr.detection.detector import Detector, Region
from facesr.identity.description import Description
from facesr.identity.embedder import Embedder
from facesr.models.catalogue import Role, find_model
from facesr.models.shapes import MAX_BATCH
from facesr.restoration.faces import FUSED, RESTORED, make_face
from facesr.restoration.fuse import fuse
from facesr.restoration.restorer import Restorer
from facesr.restoration.still import aligned, checked
from facesr.serve.inference_pools import InferencePools
from facesr.serve.settings import ServiceSettings
from facesr.video.stills import encode_png


@dataclass(frozen=True)
class DetectionRequest:
    """The regions of one frame. Frames never share a canvas, so batching changes no result."""

    regions: Sequence[Region]
    min_score: float

    @property
    def pixels(self) -> int:
        return sum(region.rgb.shape[0] * region.rgb.shape[1] for region in self.regions)


@dataclass(frozen=True)
class Enlarged:
    fused: bytes
    restored: bytes | None
    used: list[int]
    not_restored: str | None
    fidelity_db: float | None


class _Replica:
    def __init__(self, settings: ServiceSettings, *roles: Role) -> None:
        models = (find_model(role, getattr(settings.pipeline, role)) for role in roles)
        self._pools = {model.role: InferencePools(model, settings.triton) for model in models}

    async def describe(self, role: Role) -> ModelRecord | str:
        """Return the model's record, or why it cannot run. Ray would log a raised error at every check."""
        try:
            return await self._pools[role].describe()
        except UnavailableError as error:
            return str(error)


class DetectorReplica(_Replica):
    def __init__(self, settings: ServiceSettings) -> None:
        super().__init__(settings, "detector", "embedder")
        self._detect = Detector(self._pools["detector"].runtime)
        self._embed = Embedder(self._pools["embedder"].runtime)
        self._large_region_pixels = settings.large_region_pixels

    async def detect(self, requests: list[DetectionRequest]) -> list[tuple[Detections, float]]:
        """Return each request's detections, with the seconds that they took."""
        return await asyncio.gather(*map(self._run, requests))

    async def embed(self, crops: Sequence[Pixels]) -> list[Description]:
        return (await self._pools["embedder"].run(partial(self._embed, crops), len(crops) > MAX_BATCH))[0]

    async def _run(self, request: DetectionRequest) -> tuple[Detections, float]:
        work = partial(self._detect, request.regions, request.min_score)
        return await self._pools["detector"].run(work, request.pixels > self._large_region_pixels)


class RestorerReplica(_Replica):
    def __init__(self, settings: ServiceSettings) -> None:
        super().__init__(settings, "restorer")
        self._restore = Restorer(self._pools["restorer"].runtime)
        self._large_crop_px = settings.large_crop_px

    async def face(self, result: TrackResult, settings: Settings) -> tuple[Face, float]:
        large = len(result.burst.crops[0].rgb) > self._large_crop_px
        return await self._pools["restorer"].run(partial(make_face, result, self._restore, settings), large)

    async def enlarge(
        self, frames: list[Pixels], anchor: int, face: Floats, score: float
    ) -> tuple[Enlarged, float]:
        def work() -> Enlarged:
            alignment, stack = aligned(frames, anchor)
            used = alignment.positions
            restored, fidelity, reason = checked(stack, face, score, used, self._restore)
            png = None if restored is None else encode_png(restored, RESTORED)
            return Enlarged(
                encode_png(fuse(stack), FUSED), png, used, reason, fidelity.db if fidelity else None
            )

        return await self._pools["restorer"].run(work, max(frames[anchor].shape) > self._large_crop_px)
