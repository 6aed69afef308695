"""Results on stdout, progress and warnings on stderr. Users' text is never read as markup."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import msgspec
from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from planner.progress import listening

_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(10), *range(11, 32), *range(127, 160))}


def plain(text: str) -> str:
    """Spell out control characters, so that an id cannot drive the terminal."""
    return text.translate(_CONTROLS)


def say(text: str = "") -> None:
    print(plain(text))


def warn(text: str) -> None:
    print(plain(text), file=sys.stderr)


def say_json(result: object) -> None:
    print(msgspec.json.format(msgspec.json.encode(result), indent=2).decode())


def say_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(Text(plain(heading)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(plain(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)


@contextmanager
def progress() -> Iterator[None]:
    """Show what `planner.progress.report` says: a live bar on a terminal, else a line a stage."""
    console = Console(stderr=True)
    columns = (SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn())
    bar = Progress(*columns, TimeElapsedColumn(), console=console, transient=True)
    task = bar.add_task("Starting", total=None)
    seen: set[str] = set()

    def show(stage: str, done: int, total: int) -> None:
        bar.update(task, description=stage, completed=done, total=total or None)
        if not console.is_terminal and stage not in seen:
            seen.add(stage)
            warn(f"{stage}...")

    with listening(show):
        if console.is_terminal:
            with bar:
                yield
        else:
            yield
