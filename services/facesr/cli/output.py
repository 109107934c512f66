"""Prints errors, progress and tables for the commands."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress


def plain(text: str) -> str:
    """Escape control characters, so that a file's name cannot steer the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def complain(message: str) -> None:
    """Print one line on stderr. A run that is finishing after its terminal closed must not fail here."""
    with suppress(OSError):
        print(f"facesr: {plain(message)}", file=sys.stderr)


def show_warnings() -> None:
    """Print the library's warnings as the command's own."""
    import logging

    class StderrHandler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            complain(record.getMessage())

    logging.getLogger("facesr").addHandler(StderrHandler(logging.WARNING))


def counted(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'' if count == 1 else 's'}"


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int | None], None]]:
    """Yield a function that shows a label, the work done and the total. It draws only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda _label, _done, _total: None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
    )
    bar = progress.Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=5,
        redirect_stdout=sys.stdout.isatty(),
    )
    with bar:
        task = bar.add_task("", total=None)
        yield lambda label, done, total: bar.update(
            task, description=plain(label), completed=done, total=total
        )


def tracked[Item](label: str, items: Sequence[Item]) -> Iterator[Item]:
    """Yield the items, and show a progress bar meanwhile."""
    with progress_bar() as show:
        for done, item in enumerate(items):
            show(label, done, len(items))
            yield item


def print_table(rows: Sequence[Mapping[str, object]]) -> None:
    """Print a Markdown table, which reads well in a terminal and pastes into the docs."""
    lines = [
        list(rows[0]),
        ["---"] * len(rows[0]),
        *([plain(str(cell)) for cell in row.values()] for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("|", " | ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)), "|")
