"""Packed training data: a folder of shards, any subset of which is a whole data set."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facesr.core.errors import InputError, OutputError

Record = dict[str, NDArray[Any]]

VALIDATION = "validation"
"""The folder in a pack that holds the people or pictures that are kept out of training."""
SHARD_BYTES = 48 * 2**20
"""A shard is small enough to be copied to a training machine on its own."""


def write_shards(records: Iterable[Record], folder: Path) -> int:
    """Write the records to a new folder and return their number."""
    if any(folder.glob("*.npz")):
        raise OutputError(f"{folder} already holds a data set; choose a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    count = size_bytes = 0
    arrays: dict[str, Any] = {}
    for count, record in enumerate(records, start=1):
        arrays.update({f"{count}.{key}": value for key, value in record.items()})
        size_bytes += sum(value.nbytes for value in record.values())
        if size_bytes >= SHARD_BYTES:
            np.savez(folder / f"{count:08d}.npz", **arrays)
            arrays, size_bytes = {}, 0
    if arrays:
        np.savez(folder / f"{count:08d}.npz", **arrays)
    return count


def read_shards(folder: Path) -> Iterator[Record]:
    shards = sorted(folder.glob("*.npz"))
    if not shards:
        raise InputError(f"{folder} holds no packed data; make it with `facesr dataset`")
    for shard in shards:
        records: dict[str, Record] = {}
        with np.load(shard) as arrays:
            for name in arrays.files:
                number, key = name.split(".")
                records.setdefault(number, {})[key] = arrays[name]
        yield from records.values()


def read_validation(pack: Path) -> Iterator[Record]:
    """Yield the records that a pack holds out, if it has any."""
    if any((pack / VALIDATION).glob("*.npz")):
        yield from read_shards(pack / VALIDATION)
