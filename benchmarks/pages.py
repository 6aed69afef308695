"""Puts a benchmark's tables into its page under docs/benchmarks, where each figure stands once."""

import argparse
import re
from collections.abc import Callable, Iterable, Sequence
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


def main(*parts: Callable[[Path], None]) -> None:
    """Run a benchmark's parts, or those named on the command line, on the data folder."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path, help="the folder of public data")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(by_name)}; all by default")
    options = parser.parse_args()
    for name in options.parts or by_name:
        by_name[name](options.data)
