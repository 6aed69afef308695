"""Each command and Python call, at the examples' size and ten times it.

See docs/benchmarks/commands.md.
"""

import shlex
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random

from benchmarks.generated import write_network
from benchmarks.pages import main, publish
from benchmarks.processes import SENSORPLAN, Child, Usage, measure
from examples.generate import orchard

# Fills a folder with a network of so many times the examples' size, and yields what each step used.
Suite = Callable[[Path, int], Iterator[tuple[str, Usage]]]

OFFLINE = {
    "compare": "compare network.yaml",
    "plan": "plan network.yaml",
    "show --html": "show plan.json --html plan.html",
    "simulate": "simulate plan.json --network network.yaml",
}
# Each call, with what must come before it and how often it is timed.
CALLS = {
    "load_network": ("", "s.load_network('network.yaml')", 1),
    "plan": ("network = s.load_network('network.yaml')", "s.plan(network)", 1),
    "Plan.save": ("plan = s.load_plan('plan.json')", "plan.save('copy.json')", 5),
    "load_plan": ("", "s.load_plan('plan.json')", 5),
    "Station": ("plan = s.load_plan('plan.json')", "s.Station(plan)", 5),
    "Station.query": (
        "station = s.Station(s.load_plan('plan.json')); hours = count(1.75e9, 3600)",
        "station.query(lambda _: gauss({level}, 1), datetime.fromtimestamp(next(hours), UTC))",
        100,
    ),
}
TIMER = """
from datetime import UTC, datetime
from itertools import count
from math import dist
from random import gauss, random, seed
from timeit import timeit
import sensorplan as s
seed(0)
{0}
{1}
print(timeit({1!r}, number={2}, globals=globals()) / {2})
"""


def done(used: Usage) -> Usage:
    assert used.status == 0, used.output
    return used


def command(folder: Path, line: str) -> Usage:
    return done(measure([SENSORPLAN, *shlex.split(line)], folder))


def call(folder: Path, setup: str, statement: str, repeats: int) -> Usage:
    used = done(measure([sys.executable, "-c", TIMER.format(setup, statement, repeats)], folder))
    return used._replace(wall_s=float(used.output))


def calls(folder: Path, kind: str, level: float) -> Iterator[tuple[str, Usage]]:
    for name, (setup, statement, repeats) in CALLS.items():
        yield f"`{name}`, {kind}", call(folder, setup, statement.format(level=level), repeats)


def write_star(folder: Path, scale: int) -> None:
    write_network(folder, 24 * scale, model="star", seed=7, budget={"total": 20.0 * scale})


def write_log(folder: Path, nodes: int, days: int) -> Usage:
    (text,) = orchard(Random(7), nodes, days).values()
    (folder / "logs.csv").write_text(text, encoding="utf-8")
    return command(folder, "init logs.csv --find lowest")


def stated(folder: Path, scale: int) -> Iterator[tuple[str, Usage]]:
    write_star(folder, scale)
    for name, line in OFFLINE.items():
        yield f"`{name}`, stated priors", command(folder, line)


def history(kind: str, more_nodes: bool) -> Suite:
    def suite(folder: Path, scale: int) -> Iterator[tuple[str, Usage]]:
        nodes, days = (20 * scale, 21) if more_nodes else (20, 21 * scale)
        yield f"`init`, {kind}", write_log(folder, nodes, days)
        for name, line in OFFLINE.items():
            yield f"`{name}`, {kind}", command(folder, line)

    return suite


@contextmanager
def service(folder: Path, line: str, results: dict[str, Usage]) -> Iterator[None]:
    """Run a service for the block, from its first line of output. Its CPU stands for its time."""
    child = Child([SENSORPLAN, *shlex.split(line)], folder)
    try:
        assert child.stdout is not None
        child.stdout.readline()
        yield
    finally:
        child.terminate()
        used = child.finish()
    results[line.split()[0]] = done(used)._replace(wall_s=used.cpu_s)


def live(folder: Path, scale: int) -> Iterator[tuple[str, Usage]]:
    command(folder, "init --find highest")
    write_star(folder, scale)
    with (folder / "network.yaml").open("a", encoding="utf-8") as file:
        file.write("defaults: {battery: 9000}\n")
    command(folder, "plan network.yaml")
    used = {"firmware": command(folder, "firmware n00001 --link mqtt://localhost -o build")}
    with service(folder, "emulate network.yaml --link serial:nodes", used):
        used["run"] = command(folder, "run plan.json --link serial:nodes")
        with service(folder, "station --link serial:nodes --state state", used):
            for line in ("deploy plan.json", "ask", "status", "log", "battery n00001"):
                used[line.split()[0]] = command(folder, f"{line} --to state")
    yield from ((f"`{name}`", usage) for name, usage in used.items())


def others(folder: Path, scale: int) -> Iterator[tuple[str, Usage]]:
    write_network(folder, 24 * scale, model="none", seed=7, query={"alarm": 13})
    with (folder / "network.yaml").open("a", encoding="utf-8") as file:
        file.write("defaults: {battery: 9000}\n")
    yield "`monitor`", command(folder, "monitor network.yaml --every 1m --slots 2000")
    yield "`regret`", command(folder, f"regret --rates 0.5,0.4x{5 * scale - 1} --runs 10")
    if scale == 1:
        yield from ((f"`{name}`", command(folder, name)) for name in ("demo", "schema"))


def python(folder: Path, scale: int) -> Iterator[tuple[str, Usage]]:
    write_log(folder, 20 * scale, 21)
    command(folder, "plan network.yaml")
    yield from calls(folder, "history", 5)
    write_star(folder, scale)
    command(folder, "plan network.yaml")
    yield from calls(folder, "stated priors", 12)
    tour = (
        f"places = [(random(), random()) for _ in range({30 * scale})];"
        " distances = [[dist(a, b) for b in places] for a in places];"
        " prizes = [random() for _ in places]"
    )
    yield "`orienteer`", call(folder, tour, "s.orienteer(distances, prizes, 3)", 1)
    setup = f"monitor = s.Monitor({{f'n{{k}}': 1e4 for k in range({24 * scale})}})"
    step = "monitor.update(monitor.choose(), float(random() < 0.3))"
    yield "`Monitor.choose` and `update`", call(folder, setup, step, 2000)


def rows(*suites: Suite, per_second: float = 1) -> Iterator[list[str]]:
    for suite in suites:
        with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as ten:
            small, large = dict(suite(Path(one), 1)), dict(suite(Path(ten), 10))
        for name, used in small.items():
            time, memory = f"{per_second * used.wall_s:,.2f}", f"{used.peak_mb:.0f}"
            if more := large.get(name):
                times = f"{per_second * more.wall_s:,.2f}", f"{more.wall_s / used.wall_s:.1f}"
                memories = f"{more.peak_mb:.0f}", f"{more.peak_mb / used.peak_mb:.1f}"
                yield [name, time, *times, memory, *memories]
            else:
                yield [name, time, "", "", memory, "", ""]


def speed(_: Path) -> None:
    sizes = ("at 10×", "Ratio", "Peak MB", "at 10×", "Ratio")
    suites = stated, history("more nodes", True), history("more rows", False), live, others
    publish("commands", "commands", ("Command", "Seconds", *sizes), rows(*suites))
    publish("commands", "python", ("Call", "ms", *sizes), rows(python, per_second=1000))


if __name__ == "__main__":
    main(speed)
