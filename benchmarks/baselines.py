"""The energy that baselines need for our regret. `python -m benchmarks.baselines DATA_DIR`"""

import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean

from msgspec import structs

from benchmarks.generated import write_network
from benchmarks.pages import main, publish
from benchmarks.processes import SENSORPLAN, measure
from planner.baselines.comparison import scaled
from planner.baselines.scores import Need, Score, Scorer, need
from planner.baselines.trials import Trial
from planner.network import Network
from sensorplan import load_network

PAGE = "baselines"
SIZE, RUNS, FIRST_SEED = 50, 2048, 100
STEP, MOST_STEPS = 1.5, 5
# These put travel in the unit of a reading's energy, so that the two can be added.
PER_METRE, PER_PACKET = 0.015, 0.25
NETWORKS = (
    ("normal", "none", {}, {"sensing": 80}),
    ("normal", "star", {}, {"total": 80}),
    ("normal", "star", {}, {"average": 80}),
    ("normal", "star", {"top": 3}, {"total": 80}),
    ("normal", "plane", {}, {"sensing": 80, "travel": 45}),
    ("normal", "plane", {}, {"total": 100}),
    ("beta", "mesh", {"find": "lowest"}, {"sensing": 80, "travel": 45}),
    ("dirichlet", "globe", {}, {"average": 100}),
    ("discrete", "star", {}, {"average": 12}),
    ("states", "plane", {}, {"total": 50}),
)


def contest(network: Network) -> tuple[dict[str, Score], dict[str, Need]]:
    """Return the scores at the stated budget, and what each baseline spends for our regret."""
    trial = Trial(network, 0, RUNS)
    scorer, plans = Scorer(network.question, trial.truths()), trial.plans(network.budget)

    def scores(methods):
        return {name: scorer.score(name, runs, plans["best"]) for name, runs in methods.items()}

    def rung(step):
        return scores(trial.baselines(scaled(network.budget, STEP**step, "all")))

    rungs, planned = {0: rung(0)}, scores(plans)
    target = planned["best"].regret
    while min(rungs) > -MOST_STEPS and min(s.regret for s in rungs[min(rungs)].values()) <= target:
        rungs[min(rungs) - 1] = rung(min(rungs) - 1)
    while max(rungs) < MOST_STEPS and rungs[max(rungs)]["even polling"].regret > target:
        rungs[max(rungs) + 1] = rung(max(rungs) + 1)
    curves = {name: [(STEP**k, rungs[k][name]) for k in sorted(rungs)] for name in rungs[0]}
    return rungs[0] | planned, {name: need(curve, target) for name, curve in curves.items()}


def energy(_: Path) -> None:
    regrets, energies, ratios = [], [], []
    for seed, (kind, model, query, budget) in enumerate(NETWORKS, FIRST_SEED):
        with tempfile.TemporaryDirectory() as folder:
            path = write_network(Path(folder), SIZE, kind, model, seed, query, budget)
            network = load_network(path)
        travel = structs.replace(network.travel, per_metre=PER_METRE, per_packet=PER_PACKET)
        scores, needs = contest(replace(network, travel=travel))
        label = ", ".join([kind, model, *(f"{k} {v}" for k, v in (query | budget).items())])
        ours, methods = scores["best"], [*needs, "paper"]
        cells = [f"{scores[name].regret:.3g}" if name in scores else "" for name in methods]
        regrets.append([label, f"{ours.regret:.3g} ± {ours.error:.1g}", *cells])
        rival = min(needs.values(), key=lambda need: (need.relation == "more than", need.spent))
        pair = (needs["even polling"], rival)
        ratios.append([need.spent / ours.spent for need in pair])
        signs = [{"more than": "> ", "at most": "< "}.get(need.relation, "") for need in pair]
        cells = [f"{sign}{ratio:.2f}×" for sign, ratio in zip(signs, ratios[-1], strict=True)]
        energies.append([label, f"{ours.spent:.1f}", *cells, rival.method])
        print(energies[-1], flush=True)
    means = [f"{geometric_mean(column):.2f}×" for column in zip(*ratios, strict=True)]
    header = ["Network", "Our energy", "Even polling", "Best baseline", "Which is"]
    publish(PAGE, "energy", header, [*energies, ["Geometric mean", "", *means, ""]])
    publish(PAGE, "regret", ["Network", "best", *methods], regrets)


def speed(_: Path) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder, command = Path(name), [SENSORPLAN, "compare", "network.yaml"]
        write_network(folder, 20)
        measure([*command, "--budgets", "1", "--runs", "16"], folder)
        for size, model in ((50, "star"), (50, "plane"), (1000, "star")):
            write_network(folder, size, model=model, seed=FIRST_SEED)
            run = measure(command, folder)
            assert not run.status, run.output
            rows.append([f"{size:,} nodes, {model}", f"{run.wall_s:.1f} s", f"{run.cpu_s:.1f} s"])
    publish(PAGE, "speed", ["Network", "Wall time", "CPU time"], rows)


if __name__ == "__main__":
    main(energy, speed)
