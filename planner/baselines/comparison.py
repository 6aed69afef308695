"""Our plan beside the baselines, over a range of budgets."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from msgspec import structs

from planner.baselines.crew import Crew, Task
from planner.baselines.scores import Need, Score, Scorer, need
from planner.baselines.trials import Runs, Trial
from planner.network import Network
from planner.planning import plan
from planner.stated.paper import refusal
from planner.stated.problem import first_cost
from planner.travel import travel_costs
from runtime.draws import BLOCK
from runtime.errors import InputError
from runtime.spec import Budget

MULTIPLES = (0.25, 0.5, 1.0, 2.0, 4.0)
# The search for a wanted regret goes no further than this factor from the stated budget.
REACH = 64.0
MAX_DRAWS = 50_000_000
Vary = Literal["all", "sensing", "travel"]
_VARIED = {
    "all": ("sensing", "travel", "total", "average"),
    "sensing": ("sensing",),
    "travel": ("travel",),
}


@dataclass(frozen=True)
class Rung:
    """The scores at `multiple` times the stated budget. Our plan's comes last."""

    multiple: float
    budget: Budget
    scores: tuple[Score, ...]


@dataclass(frozen=True)
class Comparison:
    """`extremes` heed no budget, and are `behind` our plan at the stated one."""

    runs: int
    vary: Vary
    extremes: tuple[Score, ...]
    rungs: tuple[Rung, ...]
    notes: tuple[str, ...]

    @property
    def stated(self) -> Rung:
        return next(rung for rung in self.rungs if rung.multiple == 1)

    def curves(self) -> dict[str, list[tuple[float, Score]]]:
        """Return each method's scores by rising multiple."""
        curves: dict[str, list[tuple[float, Score]]] = {}
        for rung in self.rungs:
            for score in rung.scores:
                curves.setdefault(score.method, []).append((rung.multiple, score))
        return curves

    def needs(self, regret: float) -> dict[str, Need]:
        return {method: need(curve, regret) for method, curve in self.curves().items()}


def compare(
    network: Network,
    multiples: Sequence[float] = MULTIPLES,
    vary: Vary = "all",
    regret: float | None = None,
    runs: int | None = None,
    seed: int = 0,
    parallel: bool = False,
) -> Comparison:
    """Score every method at the stated budget and its `multiples`.

    With `regret`, add budgets until our plan's scores lie closely on both sides of it.
    """
    _check(network, vary, regret, runs)
    network, notes = _on_equal_terms(network, seed)
    trial = Trial(network, seed, runs or _default_runs(network))
    results: dict[float, dict[str, Runs]] = {}
    with Crew(trial, parallel) as crew:
        wanted = {1.0, *multiples}
        while wanted:
            budgets = {m: scaled(network.budget, m, vary) for m in sorted(wanted, reverse=True)}
            done = crew.run(_tasks(budgets.values()))
            results |= {m: done["baselines", b] | done["plans", b] for m, b in budgets.items()}
            comparison = _summary(trial, vary, results, notes)
            wanted = set() if regret is None else _next_multiples(comparison, regret)
    return comparison


def scaled(budget: Budget, multiple: float, vary: Vary) -> Budget:
    limits = {name: getattr(budget, name) for name in _VARIED[vary]}
    return structs.replace(budget, **{k: v * multiple for k, v in limits.items() if v is not None})


def _tasks(budgets: Iterable[Budget]) -> list[Task]:
    return [(kind, budget) for budget in budgets for kind in ("baselines", "plans")]


def _summary(
    trial: Trial, vary: Vary, results: dict[float, dict[str, Runs]], notes: tuple[str, ...]
) -> Comparison:
    scorer = Scorer(trial.network.question, trial.truths())

    def scores(methods: dict[str, Runs], multiple: float) -> tuple[Score, ...]:
        ours = results[multiple]["best"]
        return tuple(scorer.score(name, runs, ours) for name, runs in methods.items())

    budget = trial.network.budget
    rungs = (Rung(m, scaled(budget, m, vary), scores(results[m], m)) for m in sorted(results))
    return Comparison(trial.runs, vary, scores(trial.extremes, 1.0), tuple(rungs), notes)


def _next_multiples(comparison: Comparison, regret: float) -> set[float]:
    found, multiples = comparison.needs(regret)["best"], [r.multiple for r in comparison.rungs]
    if found.relation == "at most":
        needless = (comparison.extremes[0].regret or 0.0) <= regret
        return set() if needless or found.multiple <= 1 / REACH else {found.multiple / 2}
    if found.relation == "more than":
        spent = [rung.scores[-1].spent for rung in comparison.rungs[-3:]]
        sated = len(spent) == 3 and 0 < spent[2] <= 1.02 * spent[0]
        return set() if sated or found.multiple >= REACH else {found.multiple * 2}
    gap = min(abs(math.log(found.multiple / multiple)) for multiple in multiples)
    return {float(f"{found.multiple:.3g}")} if gap > 0.12 else set()


def _check(network: Network, vary: Vary, regret: float | None, runs: int | None) -> None:
    if regret is not None and network.question.objective == "collect":
        raise InputError("--regret has no meaning under `objective: collect`, which names no node")
    if vary != "all" and getattr(network.budget, vary) is None:
        raise InputError(f"--vary {vary}: the network has no budget.{vary} to vary")
    if runs and runs * len(network.nodes) > MAX_DRAWS:
        most = MAX_DRAWS // len(network.nodes)
        raise InputError(f"--runs {runs:,} is too many for this network: the most is {most:,}")


def _on_equal_terms(network: Network, seed: int) -> tuple[Network, tuple[str, ...]]:
    """Baselines know nothing of faults or batteries. A lifetime becomes the average it allows."""
    notes = list(travel_costs(network).notes)
    if network.budget.lifetime_s is not None:
        average = plan(network, "best", seed).forecast.spent
        budget = structs.replace(network.budget, lifetime_s=None, average=average)
        network = replace(network, budget=budget)
        notes.append(f"budget.lifetime allows {average:.4g} a query, taken here as an average.")
    nodes = tuple(structs.replace(node, valid=None, battery=None) for node in network.nodes)
    network = replace(network, nodes=nodes)
    if reason := refusal(network):
        notes.append(f"The paper's policy is left out: {reason}.")
    return network, tuple(notes)


def _default_runs(network: Network) -> int:
    """Return fewer runs for larger networks and budgets, so that the time stays in bounds."""
    budget = network.budget
    limits = (x for x in (budget.sensing, budget.total, budget.average) if x is not None)
    cost = sum(map(first_cost, network.nodes)) / len(network.nodes)
    readings = min(limits, default=0.0) / cost if cost else 0.0
    if network.travel.is_route and budget.sensing is None:
        readings /= 4
    work = len(network.nodes) + readings
    return BLOCK * min(16, max(2, round(4000 / work)))
