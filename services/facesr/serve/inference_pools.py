"""Thread pools that run a model, with large work kept apart so that it cannot hold up small work."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from facesr.core.records import ModelRecord
from facesr.models.catalogue import Model
from facesr.models.local import LocalRuntime
from facesr.models.runtime import Runtime
from facesr.pipeline.engine import model_record


class InferencePools:
    def __init__(self, model: Model, triton: str | None, *, triton_threads: int = 16) -> None:
        """Each pool has one thread, or `triton_threads` for Triton, so that it has calls to batch."""
        self.runtime: Runtime
        if triton:
            from facesr.models.triton import TritonRuntime

            self.runtime = TritonRuntime(model, triton)
        else:
            self.runtime = LocalRuntime(model)
        self._pools = {large: ThreadPoolExecutor(triton_threads if triton else 1) for large in (False, True)}

    async def describe(self) -> ModelRecord:
        return await asyncio.to_thread(model_record, self.runtime)

    async def run[Result](self, work: Callable[[], Result], large: bool) -> tuple[Result, float]:
        """Return the work's result, and the seconds that it took once it had a thread."""

        def timed() -> tuple[Result, float]:
            started = time.perf_counter()
            return work(), time.perf_counter() - started

        return await asyncio.get_running_loop().run_in_executor(self._pools[large], timed)
