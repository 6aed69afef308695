"""Puts a benchmark's tables into its page under docs/benchmarks, where each figure stands once."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

PAGES = Path(__file__).parents[1] / "docs" / "benchmarks"


def publish(page: str, name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table, and write it between `<!-- NAME -->` and `<!-- end -->` in the page."""
    lines = (header, ["---"] * len(header), *rows)
    table = "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
    print(f"\n{page}: {name}\n{table}", flush=True)
    path, opening = PAGES / f"{page}.md", f"<!-- {name} -->\n"
    text, found = re.subn(
        f"(?s){re.escape(opening)}.*?<!-- end -->",
        lambda _: f"{opening}{table}<!-- end -->",
        path.read_text(encoding="utf-8"),
    )
    if not found:
        raise LookupError(f"{path} has no place for the table {name!r}")
    path.write_text(text, encoding="utf-8")
