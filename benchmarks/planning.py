"""Planning from stated priors: quality, size and speed. `python -m benchmarks.planning DATA_DIR`"""

import json
import os
import tempfile
from pathlib import Path
from statistics import fmean, median
from unittest.mock import patch

from benchmarks.generated import KINDS, MODELS, write_network
from benchmarks.pages import main, publish
from benchmarks.processes import SENSORPLAN, Usage, measure

PAGE = "planning"
FIRST_SEED, TINY_NETWORKS = 5000, 200
QUESTIONS = {"highest": {}, "lowest": {"find": "lowest"}, "collect": {"objective": "collect"}}


def planned(size: int, *arguments, **options) -> tuple[Usage, dict, int]:
    """Run `plan` on a generated network. Return its usage, its result and the plan's bytes."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_network(folder, size, *arguments, seed=FIRST_SEED, **options)
        run = measure([SENSORPLAN, "plan", "network.yaml", "-o", "plan.bin", "--json"], folder)
        assert not run.status, run.output
        result = json.loads(run.output[run.output.index("{") :])
        return run, result, (folder / "plan.bin").stat().st_size


def speed(_: Path) -> None:
    planned(50)
    _variety()
    _growth()
    _start()


def _variety() -> None:
    cases = [(kind, "plane", {}, None) for kind in KINDS]
    cases += [("normal", model, {}, None) for model in MODELS if model != "plane"]
    cases += [("normal", "plane", query, None) for query in ({"top": 3}, {"objective": "collect"})]
    cases += [("normal", "star", {}, {name: 80}) for name in ("total", "average")]
    cases += [("normal", "mesh", {}, {name: 400}) for name in ("total", "average")]
    rows = []
    for kind, model, query, budget in cases:
        run, result, size = planned(50, kind, model, query=query, budget=budget)
        label = ", ".join([kind, model, *(f"{k} {v}" for k, v in (query | (budget or {})).items())])
        stops, regrets = len(result["order"]), (result["regret"], result["least_regret"])
        figures = [f"{regret:.3g}" for regret in regrets]
        rows.append([label, stops, size // stops, *figures, f"{run.wall_s:.1f}"])
    header = ["Network", "Stops", "Bytes a stop", "Regret", "Proven least", "Seconds"]
    publish(PAGE, "variety", header, rows)


def _growth() -> None:
    rows = []
    cases = [(size, model, 80) for model in ("plane", "star") for size in (100, 1000, 10_000)]
    cases += [(50, "none", sensing) for sensing in (80, 800, 8000)]
    for size, model, sensing in [*cases, (1000, "none", 8000)]:
        budget = None if sensing == 80 else {"sensing": sensing}
        run, result, _ = planned(size, model=model, budget=budget)
        figures = [len(result["order"]), f"{run.wall_s:.1f}", f"{run.peak_mb:.0f}"]
        rows.append([f"{size:,}", model, f"{sensing:,}", *figures])
    publish(PAGE, "growth", ["Nodes", "Travel", "Readings", "Stops", "Seconds", "Peak MB"], rows)


def _start() -> None:
    with tempfile.TemporaryDirectory() as name, patch.dict(os.environ, NUMBA_CACHE_DIR=name):

        def seconds(argument: str, runs: int) -> str:
            runs_s = [measure([SENSORPLAN, argument], Path(name)).wall_s for _ in range(runs)]
            return f"{median(runs_s):.2f}"

        rows = [
            ["`--help`", seconds("--help", 9)],
            ["`demo`, with nothing compiled", seconds("demo", 1)],
            ["`demo` again", seconds("demo", 3)],
        ]
    publish(PAGE, "start", ["Command", "Seconds"], rows)


def optimum(_: Path) -> None:
    from sensorplan import plan
    from tests.planner.stated import brute

    rows = []
    for name, question in QUESTIONS.items():
        gaps, unbounded = [], 0
        for seed in range(FIRST_SEED, FIRST_SEED + TINY_NETWORKS):
            network = brute.random_network(seed, **question)
            made, sign = plan(network), network.question.sign
            found, best = sign * brute.enumerated(made)[0], brute.adaptive_optimum(network)
            rivals = [*(brute.fixed_order_optimum(network, whole) for whole in (True, False)), best]
            gaps.append([max(0.0, rival - found) / (abs(rival) or 1.0) for rival in rivals])
            unbounded += made.bound is not None and sign * made.bound < best - 1e-7
        figures = [f"{fmean(each):.2%} / {max(each):.2%}" for each in zip(*gaps, strict=True)]
        rows.append([name, *figures, unbounded])
    header = ["Question", "A tour", "Any fixed order", "Any policy", "False bounds"]
    publish(PAGE, "optimum", header, rows)


if __name__ == "__main__":
    main(speed, optimum)
