"""The tour search on OPLib, alone and beside PyVRP. `python -m benchmarks.tours DATA_DIR`"""

import csv
import importlib.util
import re
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks.pages import main, publish
from benchmarks.processes import measure
from sensorplan import orienteer

PAGE = "tours"
BANDS = ((51, 200), (201, 800), (801, 2392))
OURS_S, PEER_S = 0.25, 5.0


class Instance(NamedTuple):
    distances: np.ndarray
    prizes: np.ndarray
    limit: int
    record: float

    def gap(self, tour: list[int]) -> float | None:
        """Return the shortfall against the record in percent, or None for a tour not allowed."""
        length = self.distances[tour, [*tour[1:], 0]].sum()
        if tour[0] or len(set(tour)) < len(tour) or length > self.limit:
            return None
        return 100 - 100 * self.prizes[tour].sum() / self.record


def instances(data: Path) -> Iterator[Instance]:
    for row in csv.DictReader((data / "oplib" / "best_known.csv").read_text().splitlines()):
        text = (data / "oplib" / f"{row['instance']}.oplib").read_text()
        places, scores = (
            np.loadtxt(re.search(rf"{name}_SECTION\s+([\d\s.eE+-]+)\n", text)[1].splitlines())[
                :, 1:
            ]
            for name in ("COORD", "SCORE")
        )
        rounded = (cdist(places, places) + 0.5) // 1
        yield Instance(rounded, scores[:, 0], int(row["cost_limit"]), float(row["best_score"]))


def ours(instance: Instance, seconds: float | None) -> list[int]:
    return orienteer(*instance[:3], closed=True, seconds=seconds)


def peer(instance: Instance) -> list[int]:
    """PyVRP 0.14 with one vehicle and optional clients. Prizes are scaled to outweigh distance."""
    import pyvrp

    ends_s, weight = time.perf_counter() + PEER_S, instance.limit + 1
    prizes, distances = instance.prizes.astype(int) * weight, instance.distances.astype(np.int64)
    problem = pyvrp.ProblemData(
        locations=[pyvrp.Location(0, 0)] * len(prizes),
        clients=[pyvrp.Client(k, prize=prizes[k], required=False) for k in range(1, len(prizes))],
        depots=[pyvrp.Depot(0)],
        vehicle_types=[pyvrp.VehicleType(max_distance=instance.limit)],
        distance_matrices=[distances],
        duration_matrices=[0 * distances],
    )
    worth = prizes.sum() / instance.limit
    penalties = {"min_penalty": worth / 20, "max_penalty": 3 * worth, "penalty_increase": 1.1}
    tuning = pyvrp.SolveParams(
        pyvrp.IteratedLocalSearchParams(history_length=50),
        pyvrp.PenaltyParams(solutions_between_updates=20, target_feasible=0.5, **penalties),
        pyvrp.search.NeighbourhoodParams(num_neighbours=20),
    )
    with warnings.catch_warnings(action="ignore"):
        found = pyvrp.solve(problem, lambda _: time.perf_counter() > ends_s, params=tuning).best
    return [0, *(stop.idx + 1 for route in found.routes() for stop in route if stop.is_client())]


def race(data: Path, name: str, solvers: dict[str, Callable[[Instance], list[int]]]) -> None:
    orienteer(np.ones((30, 30)), np.ones(30), 5, seconds=0)
    results = {label: [] for label in solvers}
    for instance in instances(data):
        for label, solve in solvers.items():
            began = time.perf_counter()
            tour, took_s = solve(instance), time.perf_counter() - began
            results[label].append((len(instance.prizes), instance.gap(tour), took_s))
    rows = []
    for label, runs in results.items():
        bands = (*BANDS, (BANDS[0][0], BANDS[-1][1]))
        gaps = [
            [g for n, g, _ in runs if low <= n <= high and g is not None] for low, high in bands
        ]
        cells = [*(f"{fmean(band):.2f}%" for band in gaps), f"{max(gaps[-1]):.2f}%"]
        rows.append([label, *cells, len(runs) - len(gaps[-1]), f"{max(s for *_, s in runs):.2f} s"])
    sizes = [f"{low:,} to {high:,} places" for low, high in BANDS]
    publish(PAGE, name, ["Search", *sizes, "All", "Worst", "Infeasible", "Longest call"], rows)


def speed(data: Path) -> None:
    limits = {"`seconds=0.25`": 0.25, "`seconds=1`": 1.0, "Default steps": None}
    race(data, "gaps", {label: partial(ours, seconds=s) for label, s in limits.items()})
    rows = []
    for label, size in (("Exact, 12 places", 12), ("Search, 50 places", 50)):
        call = f"orienteer([[1] * {size}] * {size}, [1] * {size}, 5, seconds=0)"
        with tempfile.TemporaryDirectory() as cache:
            python = [sys.executable, "-c", f"from sensorplan import orienteer; {call}"]
            runs = [measure(["env", f"NUMBA_CACHE_DIR={cache}", *python], Path()) for _ in "12"]
        assert not any(run.status for run in runs), runs
        rows.append([label, *(f"{run.cpu_s:.1f} s" for run in runs)])
    publish(PAGE, "compile", ["Call", "First process", "Later ones"], rows)


def pyvrp(data: Path) -> None:
    if importlib.util.find_spec("pyvrp") is None:
        print("PyVRP is not installed, so its table stays as it is.", file=sys.stderr)
        return
    solvers = {f"Ours, {OURS_S:g} s": partial(ours, seconds=OURS_S), f"PyVRP, {PEER_S:g} s": peer}
    race(data, "pyvrp", solvers)


if __name__ == "__main__":
    main(speed, pyvrp)
