"""Answers RestoreBurst, which restores one face from a few picture files."""

import asyncio
from collections.abc import Sequence

from facesr.core.bursts import MAX_FRAMES
from facesr.core.errors import BusyError, InputError
from facesr.restoration.fidelity import face_in
from facesr.serve.context import Context
from facesr.serve.replicas import Enlarged
from facesr.video.stills import decode_still


class Bursts:
    def __init__(self, context: Context, *, max_side_px: int = 384) -> None:
        """`max_side_px` limits a frame. It is the crop of the largest face that the pipeline restores."""
        self._max_side_px = max_side_px
        self._context, self._slots = context, asyncio.Semaphore(context.settings.max_bursts)

    async def restore(self, files: Sequence[bytes], anchor: int | None) -> Enlarged:
        if not 1 <= len(files) <= MAX_FRAMES:
            raise InputError(f"a burst has 1 to {MAX_FRAMES} frames, not {len(files)}")
        anchor = len(files) // 2 if anchor is None else anchor
        if anchor >= len(files):
            raise InputError(f"the anchor must be one of the frames, 0 to {len(files) - 1}")
        self._context.check_pipeline()
        if self._slots.locked():
            raise BusyError(
                f"{self._context.settings.max_bursts} bursts are being restored; try again shortly"
            )
        async with self._slots:
            frames = await asyncio.to_thread(
                lambda: [
                    decode_still(data, f"frame {i}", self._max_side_px).rgb for i, data in enumerate(files)
                ]
            )
            engine = self._context.engine
            face, score = await asyncio.to_thread(face_in, frames[anchor], engine.detect)
            return await engine.enlarge(frames, anchor, face, score)
