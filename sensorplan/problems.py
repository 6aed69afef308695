"""Faults in users' files, gathered so that one run reports several."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from runtime.errors import InputError

MAX_SHOWN = 10


class Place(NamedTuple):
    """A file, and a line of it counted from 1. Line 0 stands for the whole file."""

    path: Path
    line: int = 0

    def __str__(self) -> str:
        return f"{self.path}, line {self.line}" if self.line else str(self.path)

    def error(self, cause: str) -> InputError:
        return InputError(f"{self}: {cause}")


class Problems:
    """Collects faults until `settle`, or until there are more than anyone would read."""

    def __init__(self) -> None:
        self._found: dict[tuple[Place, str], list[str]] = {}

    def add(self, place: Place, cause: str, *nodes: str) -> None:
        """Record a fault. One that many nodes inherit from the same line is told once."""
        self._found.setdefault((place, cause), []).extend(nodes)
        if len(self._found) > MAX_SHOWN:
            self.settle()

    def settle(self) -> None:
        """Raise an InputError that lists what was found, if anything was."""
        lines = [
            f"{place}: for node {listed(nodes, 3)}, {cause}" if nodes else f"{place}: {cause}"
            for (place, cause), nodes in sorted(self._found.items())
        ]
        if len(lines) > MAX_SHOWN:
            lines[MAX_SHOWN:] = ["and more"]
        if len(lines) > 1:
            raise InputError("\n  ".join(["the input has several problems", *lines]))
        if lines:
            raise InputError(lines[0])


def quoted(text: object) -> str:
    """Quote a user's text for a message, cut to a readable length."""
    text = str(text)
    return repr(text if len(text) <= 80 else f"{text[:77]}...")


def listed(names: Iterable[object], most: int = 8) -> str:
    names = list(names)
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + more


def suggestion(word: str, known: Iterable[str], likeness: float = 0.7) -> str:
    """Return "; did you mean ...?" if a known name is close to `word`, or else nothing."""
    folded = {name.casefold(): name for name in islice(known, 5000)}
    word = word[:80].casefold()
    close = get_close_matches(word, folded, cutoff=likeness)
    close.sort(key=lambda name: sorted(name) != sorted(word))
    return f"; did you mean {quoted(folded[close[0]])}?" if close else ""
