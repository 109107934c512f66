"""What `verify` found, and how two records are compared."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Unchecked:
    """Something that the folder says, and that the sources can neither confirm nor refute."""

    description: str
    fields: tuple[str, ...] = ()
    """The parts of the manifest that it concerns, such as `faces.*.revision.by`."""

    def __str__(self) -> str:
        return self.description


@dataclass
class Verdict:
    manifest_sha256: str
    identical: int = 0
    """The number of pictures that are the same as their rebuild in every pixel."""
    close: int = 0
    """The number that were made on another machine or software, and are within the tolerance."""
    differences: list[str] = field(default_factory=list)
    """The result is verified only if there are none."""
    not_rebuilt: list[str] = field(default_factory=list)
    """The paths of the pictures that this release cannot make again, and that match the source's frames."""
    unchecked: list[Unchecked] = field(default_factory=list)

    def add_difference(self, description: str) -> None:
        if description not in self.differences:
            self.differences.append(description)

    def add_unchecked(self, description: str, *fields: str) -> None:
        if (unchecked := Unchecked(description, fields)) not in self.unchecked:
            self.unchecked.append(unchecked)


def changed_fields(
    recorded: Any, rebuilt: Any, tolerances: Mapping[str, float], path: tuple[str, ...] = ()
) -> Iterator[str]:
    """Describe each difference between two dumped records. `tolerances` are by the name of the field."""
    if isinstance(recorded, dict) and isinstance(rebuilt, dict):
        for name in rebuilt:
            yield from changed_fields(recorded.get(name), rebuilt[name], tolerances, (*path, name))
    elif isinstance(recorded, list) and isinstance(rebuilt, list):
        if len(recorded) != len(rebuilt):
            yield f"{'.'.join(path)} has {len(recorded)} entries, and the source gives {len(rebuilt)}"
            return
        for position, pair in enumerate(zip(recorded, rebuilt, strict=True)):
            yield from changed_fields(*pair, tolerances, (*path, str(position)))
    elif not _is_near(recorded, rebuilt, tolerances.get(path[-1], 0)):
        yield f"{'.'.join(path)} is {recorded!r}, and the source gives {rebuilt!r}"


def _is_near(recorded: Any, rebuilt: Any, tolerance: float) -> bool:
    if isinstance(recorded, tuple) and isinstance(rebuilt, tuple):
        return all(_is_near(*pair, tolerance) for pair in zip(recorded, rebuilt, strict=True))
    if isinstance(recorded, int | float) and isinstance(rebuilt, int | float):
        return rebuilt - tolerance <= recorded <= rebuilt + tolerance
    return recorded == rebuilt
