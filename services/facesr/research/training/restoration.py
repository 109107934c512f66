"""Trains the restorer on aligned bursts, and the papers' upscalers on the same bursts unaligned."""

from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from facesr.core.arrays import Pixels
from facesr.core.bursts import MAX_FRAMES
from facesr.models.catalogue import INPUTS
from facesr.research.evaluation import damage
from facesr.research.training.data.shards import Record, read_shards
from facesr.research.training.losses import PictureLosses
from facesr.research.training.recipe import RestorerRecipe, UpscalerRecipe
from facesr.research.training.task import Batch, Task, gain_db, held_out_records
from facesr.restoration.align import SCALE, enlarge


class RestorationTask(Task):
    def __init__(self, recipe: RestorerRecipe | UpscalerRecipe, data: Path) -> None:
        self._records: list[Record] = []
        chances = []
        for name, share in recipe.data.items():
            records = list(read_shards(data / name))
            weights = np.where([record["paper"] for record in records], recipe.paper_weight, 1.0)
            self._records += records
            chances.append(weights / weights.sum() * share / sum(recipe.data.values()))
        self._chances = np.concatenate(chances)
        self._held_out = held_out_records(data, recipe.data)
        self._recipe = recipe
        self._length = recipe.frames if isinstance(recipe, RestorerRecipe) else MAX_FRAMES
        self.network, self._losses = recipe.build(), PictureLosses(recipe, data)
        self.trained = nn.ModuleDict({"network": self.network, "losses": self._losses})

    def draw(self, count: int, rng: Generator) -> Batch:
        records = [self._records[i] for i in rng.choice(len(self._records), count, p=self._chances)]
        samples = [
            self._sample(_augmented(record, self._length, self._recipe.uncompressed_share, rng))
            for record in records
        ]
        for sample, record, other in zip(samples, records, records[1:] + records[:1], strict=True):
            if "frames" in sample:
                _occlude(sample["frames"][1 : int(sample["usable"].sum())], other["label"], rng)
            # Nearest-neighbour shrinking shifts the paper's bursts one way, which a mirror would hide.
            if not record["paper"] and rng.random() < 0.5:
                sample.update({name: it[..., ::-1, :] for name, it in sample.items() if it.ndim > 1})
        return self.collate(samples)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        return dict(self._losses(self._restored(batch), batch["label"].float()))

    def validate(self) -> dict[str, float]:
        """Return the gain in PSNR over bicubic, by the bursts' recipe."""
        gains: dict[str, list[float]] = {}
        for record in self._held_out:
            batch = self.collate([self._sample(record)], on_device=True)
            kind = "paper_db" if record["paper"] else "cctv_db"
            gains.setdefault(kind, []).append(
                gain_db(batch["bicubic"], self._restored(batch), batch["label"])
            )
        return {kind: float(np.mean(gains[kind])) for kind in sorted(gains)}

    def _restored(self, batch: Batch) -> Tensor:
        correction = self.network(*(batch[name] for name in INPUTS[self._recipe.role]))
        return torch.add(batch["bicubic"], correction.float())

    def _sample(self, record: Record) -> Record:
        frames, warps, flows = (record[name][: self._length] for name in ("frames", "warps", "flows"))
        # The restorer's graph wants one frame beside the anchor, even if it is marked unusable.
        positions = np.arange(max(self._length, 2))
        usable = positions < len(frames)
        if isinstance(self._recipe, UpscalerRecipe):
            bicubic = enlarge(frames[:1], warps, flows)[0]
            return {"burst": frames[positions * usable], "bicubic": bicubic, "label": record["label"]}
        stack = enlarge(frames, warps, flows)[positions * usable]
        return {"frames": stack, "usable": np.float32(usable), "bicubic": stack[0], "label": record["label"]}


def _augmented(record: Record, length: int, uncompressed_share: float, rng: Generator) -> Record:
    """Return the burst, sometimes with fewer frames, with bad alignment, or with no compression."""
    available = len(record["frames"])
    # Most lone frames must be damaged ones, or the network takes any lone frame for a clean one.
    count = min(
        length, int(rng.choice([available, 1, int(rng.integers(1, available + 1))], p=[0.76, 0.12, 0.12]))
    )
    chosen = [0, *sorted(rng.permutation(np.arange(1, available))[: count - 1])]
    augmented = record | {name: record[name][chosen] for name in ("frames", "warps", "flows")}
    if rng.random() < 0.05:
        augmented["warps"][1:, :, 2] += rng.normal(0, 0.4, (count - 1, 2))
    elif rng.random() < uncompressed_share and not record["paper"]:
        augmented |= _uncompressed(record, int(rng.choice([1, 1, 1, count])), rng)
    return augmented


def _uncompressed(record: Record, count: int, rng: Generator) -> Record:
    """Return frames as from a photograph or a person who keeps still: clean, or else soft and noisy."""
    label, is_clean = record["label"], rng.random() < 0.72
    if is_clean:
        label = _zoomed(label, max(1, rng.uniform(0.4, 3.5)))
        # Even good footage has been compressed a little.
        label = damage.jpeg(label, int(rng.integers(80, 98))) if rng.random() < 0.5 else label
    frame = cv2.resize(label, None, fx=1 / SCALE, fy=1 / SCALE, interpolation=cv2.INTER_AREA)
    anchors = [0] * count
    frames = frame[None][anchors]
    if not is_clean:
        frames = damage.noise(
            damage.blur(frame, rng.uniform(0, 0.9))[None][anchors], rng.uniform(1.5, 8), rng
        )
    return {"label": label, "frames": frames, **{name: record[name][anchors] for name in ("warps", "flows")}}


def _zoomed(label: Pixels, zoom: float) -> Pixels:
    """Enlarge the middle of the picture, which makes it as smooth as part of a large face."""
    side = len(label)
    large = cv2.resize(label, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_LANCZOS4)
    start = (len(large) - side) // 2
    return large[start : start + side, start : start + side]


def _occlude(frames: Pixels, stranger: Pixels, rng: Generator) -> None:
    """Sometimes paste another face over part or all of a frame. The network must learn to leave it out."""
    if len(frames) and rng.random() < 0.1:
        x, y = rng.integers(-24, 48, 2)
        covered = np.s_[max(y, 0) : y + 40, max(x, 0) : x + 40] if rng.random() < 0.75 else np.s_[:, :]
        frames[rng.integers(len(frames))][covered] = stranger[covered]
