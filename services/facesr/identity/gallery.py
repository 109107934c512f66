"""A folder of people: each entry is one person, as a file or as a folder of files."""

from pathlib import Path

Person = tuple[str, list[Path]]


def files_by_person(folder: Path) -> list[Person]:
    return [
        (entry.name, sorted(p for p in entry.rglob("[!.]*") if p.is_file()) if entry.is_dir() else [entry])
        for entry in sorted(folder.glob("[!.]*"))
    ]
