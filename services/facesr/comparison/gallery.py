"""Lists a gallery, which is a folder that holds a file, or a folder of files, for each person."""

from pathlib import Path

Person = tuple[str, list[Path]]
"""The name of a person's entry in the gallery, and her files."""


def files_by_person(folder: Path) -> list[Person]:
    return [
        (entry.name, sorted(p for p in entry.rglob("[!.]*") if p.is_file()) if entry.is_dir() else [entry])
        for entry in sorted(folder.glob("[!.]*"))
    ]
