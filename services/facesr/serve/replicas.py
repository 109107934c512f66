"""The detector's and the restorer's replicas. They keep no state between calls."""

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
from facesr.models.catalogue import find_model
from facesr.restoration.faces import FUSED, RESTORED, make_face
from facesr.restoration.fuse import fuse
from facesr.restoration.restorer import Restorer
from facesr.restoration.still import aligned, checked
from facesr.serve.inference_pools import InferencePools
from facesr.serve.settings import ServiceSettings
from facesr.video.stills import encode_png

_LARGE_LOOK_PIXELS = 10**6
_LARGE_CROP_PX = 112


@dataclass(frozen=True)
class DetectionRequest:
    """The regions of one frame. They share a canvas with no other's, so batching changes no result."""

    regions: Sequence[Region]
    min_score: float

    @property
    def is_large(self) -> bool:
        return sum(region.rgb.size for region in self.regions) > 3 * _LARGE_LOOK_PIXELS


@dataclass(frozen=True)
class Enlarged:
    fused: bytes
    restored: bytes | None
    used: list[int]
    not_restored: str | None
    fidelity_db: float | None


class _Replica:
    _lanes: InferencePools

    async def describe(self) -> ModelRecord | str:
        """The model, or why it cannot run. Raised, that would be logged at every check."""
        try:
            return await self._lanes.describe()
        except UnavailableError as error:
            return str(error)


class DetectorReplica(_Replica):
    def __init__(self, settings: ServiceSettings) -> None:
        self._lanes = InferencePools(find_model("detector", settings.pipeline.detector), settings.triton)
        self._detect = Detector(self._lanes.runtime)

    async def search(self, looks: list[DetectionRequest]) -> list[tuple[Detections, float]]:
        return await asyncio.gather(
            *(self._lanes.run(partial(self._detect, it.regions, it.min_score), it.is_large) for it in looks)
        )


class RestorerReplica(_Replica):
    def __init__(self, settings: ServiceSettings) -> None:
        self._lanes = InferencePools(find_model("restorer", settings.pipeline.restorer), settings.triton)
        self._restore = Restorer(self._lanes.runtime)

    async def face(self, result: TrackResult, settings: Settings) -> tuple[Face, float]:
        large = len(result.burst.crops[0].rgb) > _LARGE_CROP_PX
        return await self._lanes.run(partial(make_face, result, self._restore, settings), large)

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

        return await self._lanes.run(work, max(frames[anchor].shape) > _LARGE_CROP_PX)
