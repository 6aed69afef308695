"""Reading large files, and refusing those past a limit. See docs/benchmarks/input.md."""

import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

from benchmarks.pages import main, publish
from benchmarks.processes import SENSORPLAN, Usage, measure

# Writes a case's tables into a folder, and returns its network.yaml.
Case = Callable[[Path], str]

LOAD = [sys.executable, "-c", "import sensorplan; sensorplan.load_network('network.yaml')"]
PLAN = [SENSORPLAN, "plan", "network.yaml"]
BUDGET = "budget: {average: 5}\n"
NORMAL = "{kind: normal, mean: 20.5, sd: 1.25, noise: 0.5}"
DIRICHLET = f"{{kind: dirichlet, values: {list(range(20))}, counts: {[1] * 20}}}"
YEAR = 8760
RANDOM = Random(0)
CELLS = [f"{RANDOM.gauss(15, 8):.2f}" for _ in range(50_000)]


def cells(count: int) -> Sequence[str]:
    start = RANDOM.randrange(len(CELLS) - count)
    return CELLS[start : start + count]


def hours(count: int) -> list[str]:
    return [str(datetime(2020, 1, 1) + timedelta(hours=hour)) for hour in range(count)]


def write(path: Path, head: str, lines: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write(head + "\n")
        file.writelines(line + "\n" for line in lines)


def inline(count: int, prior: str = NORMAL) -> Case:
    row = "  - {{id: n{0}, at: [{0}, 5], prior: {1}}}\n".format
    return lambda _: BUDGET + "nodes:\n" + "".join(row(i, prior) for i in range(count))


def listing(count: int) -> Case:
    def make(folder: Path) -> str:
        rows = (f"n{i},{i},5,{cells(1)[0]},1.25,0.5" for i in range(count))
        write(folder / "nodes.csv", "id,x,y,mean,sd,noise", rows)
        return BUDGET + "nodes: nodes.csv"

    return make


def wide(count: int, rows: int = YEAR, separator: str = ",", mark: str = ".") -> Case:
    def make(folder: Path) -> str:
        lines = (separator.join([time, *cells(count)]).replace(".", mark) for time in hours(rows))
        write(folder / "logs.csv", separator.join(["time", *map(str, range(count))]), lines)
        return BUDGET + "history: logs.csv"

    return make


def long(count: int, rows: int = YEAR) -> Case:
    def make(folder: Path) -> str:
        tails = [f",n{node},{cell}" for node, cell in enumerate(cells(count))]
        blocks = (time + f"\n{time}".join(tails) for time in hours(rows))
        write(folder / "logs.csv", "time,node,value", blocks)
        return BUDGET + "history: logs.csv"

    return make


def per_logger(count: int, rows: int = YEAR) -> Case:
    def make(folder: Path) -> str:
        text = "\n".join(map(",".join, zip(hours(rows), cells(rows), strict=True)))
        for node in range(count):
            write(folder / f"n{node}.csv", "time,temperature", [text])
        return BUDGET + "history: n*.csv"

    return make


def aliases(_: Path) -> str:
    return "a0: &a0 x\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 10}]\n" for i in range(12))


READS = {
    "50 nodes in the YAML": inline(50),
    "20,000 nodes in the YAML": inline(20_000),
    "20,000 nodes in a CSV": listing(20_000),
    "100 nodes, hourly for a year, wide": wide(100),
    "1,000 nodes, hourly for a year, wide": wide(1000),
    "the same with semicolons and decimal commas": wide(1000, separator=";", mark=","),
    "the same as a long table": long(1000),
    "the same as a file for each node": per_logger(1000),
}
# Each with the words that must name its limit.
REFUSALS = {
    "20,001 nodes in the YAML": (inline(20_001), "20,000"),
    "the same with 40 numbers in each prior": (inline(20_001, DIRICHLET), "20,000"),
    "20,001 nodes in a CSV": (listing(20_001), "20,000"),
    "2,001 nodes, hourly for a year, wide": (wide(2001), "2,000"),
    "the same as a long table": (long(2001), "2,000"),
    "the same as a file for each node": (per_logger(2001), "2,000"),
    "51 million cells, wide": (wide(2000, 25_500), "50 million"),
    "the same, long (1.6 GB)": (long(2000, 25_500), "50 million"),
    "the same as a file for each node (1.3 GB)": (per_logger(2000, 25_500), "50 million"),
    "a YAML file of 51 MB": (lambda _: "name: " + "x" * 51_000_000, "50 MB"),
    "YAML aliases that expand to 3 TB": (aliases, "50 MB"),
}


def run(case: Case, command: list[str], **limits: int) -> Usage:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "network.yaml").write_text(case(Path(folder)), encoding="utf-8")
        return measure(command, Path(folder), **limits)


def figures(used: Usage) -> tuple[str, ...]:
    return f"{used.wall_s:.2f}", f"{used.cpu_s:.2f}", f"{used.peak_mb:,.0f}"


def speed(_: Path) -> None:
    headings = ("Input", "Wall s", "CPU s", "Peak MB")
    rows = []
    for name, case in READS.items():
        used = run(case, LOAD)
        assert used.status == 0, used.output
        rows.append((name, *figures(used)))
    publish("input", "reading", headings, rows)
    rows = []
    for name, (case, limit) in REFUSALS.items():
        used = run(case, PLAN, cap=10**9)
        named = used.status == 2 and limit in used.output
        rows.append((name, *figures(used), "yes" if named else "no"))
    publish("input", "refusing", (*headings, "Refused by name"), rows)


if __name__ == "__main__":
    main(speed)
