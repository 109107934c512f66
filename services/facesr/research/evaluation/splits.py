"""Splits the data sets into training, validation and test pictures, by a hash of their names."""

import hashlib
from pathlib import Path
from typing import Literal

Split = Literal["train", "validation", "test"]
FDDB_TEST_FOLDS = ("09", "10")


def _digest(name: str) -> bytes:
    return hashlib.sha256(name.encode()).digest()


def held_out(name: str) -> bool:
    """Return True for one name in 16. These pictures or people are the validation set."""
    return _digest(name)[1] % 16 == 0


def wider_split(image: Path) -> Split:
    """Return the split of a WIDER val picture. A quarter of them are for testing."""
    if _digest(image.stem)[0] % 4 == 0:
        return "test"
    return "validation" if held_out(image.stem) else "train"


def fddb_test_images(folds: Path) -> set[str]:
    """Return the names in folds 9 and 10, such as `2002/08/11/big/img_591`."""
    lists = (folds / f"FDDB-fold-{fold}.txt" for fold in FDDB_TEST_FOLDS)
    return {name for path in lists for name in path.read_text().split()}
