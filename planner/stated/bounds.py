"""What perfect knowledge would find, and a proven limit on what any policy can expect.

Pricing energy at μ frees the nodes from the shared budget C. Then `1 + dQ_i/dλ` is a distribution
function, and `μC` plus the mean of the top of independent draws from these bounds every policy
(Whittle's integral). Where the tour binds, `Kλ + μC` plus the best tour's sum of `Q_i` does too,
which is Lemma 4.1 with two prices. Each holds for any λ and μ, so the least found is reported.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from planner.stated.arms import prior_of
from planner.stated.chains import Floats
from planner.stated.extremes import atoms, mean_of_top, true_ramp
from planner.stated.problem import Problem
from planner.stated.surplus import surplus
from runtime.priors import Dirichlet, Discrete, States, extent

PRICE_RATIO = 1.25
MAX_ATOMS = 600


@dataclass(frozen=True, eq=False)
class Relaxation:
    """The best price found for one budget, with each node's Q at that price on `levels`."""

    bound: float
    sense_price: float
    travel_price: float
    paid: float
    levels: Floats
    ramps: Floats


def relax(problem: Problem) -> Relaxation:
    """Return the tightest of the budgets' relaxations."""
    budget, levels = problem.network.budget, _levels(problem, 160)
    budgets = [(budget.sensing, 1, 0), (budget.total, 1, 1), (budget.average, 1, 1)]
    if not problem.costs.is_route:
        budgets.append((budget.travel, 0, 1))
    given = [(limit, *weights) for limit, *weights in budgets if limit is not None]
    found = [_relax_one(problem, levels, *terms) for terms in given or [(0.0, 0, 0)]]
    return min(found, key=lambda relaxation: relaxation.bound)


def select_bound(problem: Problem, relaxation: Relaxation, ideal: float) -> float:
    bound = min(relaxation.bound, _tour_bound(problem, relaxation))
    sampled = any(isinstance(a.prior, Dirichlet) and len(a.prior.values) > 2 for a in problem.arms)
    return bound if sampled else min(bound, ideal)


def select_ideal(problem: Problem) -> float:
    """Return the expected mean of the true top, as a level."""
    levels = _levels(problem, 600)
    ramps = cache(lambda prior: true_ramp(prior, levels))
    priors = [prior_of(arm) for arm in problem.arms]
    rivals = [ramps(prior) for prior in priors if extent(prior, 6.0)[1] >= levels[0]]
    return mean_of_top(np.array(rivals), levels, problem.top)


def collect_ideal(problem: Problem) -> float | None:
    """Return the most that could be collected if true values were known and travel were free.

    With energy priced at μ, each node would then give all its readings or none, and a rate above
    zero earns at most the budget times the best rate. Both limits hold in every query.
    """
    budget = problem.network.budget
    energy = min((x for x in (budget.sensing, budget.total) if x is not None), default=math.inf)
    nodes = np.flatnonzero(problem.depths)
    priors = [prior_of(problem.arms[node]) for node in nodes]
    if not priors:
        return 0.0
    if any(isinstance(prior, States) for prior in priors):
        return None
    cheapest = np.array([min(problem.arms[node].cost) for node in nodes])
    highest = np.array([extent(prior, 6.0)[1] for prior in priors])
    paying = cheapest > 0
    best_rate = (highest[paying] / cheapest[paying]).max(initial=0.0)
    rates = np.linspace(0.0, max(best_rate, 1e-9), 2000 if len(nodes) < 1000 else 400)
    ramps = np.array([true_ramp(p, rates * c) for p, c in zip(priors, cheapest, strict=True)])
    priced = problem.depths[nodes] @ ramps
    mean_energy = min(energy, math.inf if budget.average is None else budget.average)
    ideal = float((priced + rates * mean_energy).min() if mean_energy < math.inf else priced[0])
    if paying.all() and energy < math.inf:
        ideal = min(ideal, energy * mean_of_top(ramps / cheapest[:, None], rates, 1))
    return ideal


def _levels(problem: Problem, size: int) -> Floats:
    """Return a grid of λ from below the top nodes' values to above all, dense where they lie."""
    priors = [prior_of(arm) for arm in problem.arms]
    lows, highs = np.array([extent(prior, 6.0) for prior in priors]).T
    low = float(np.sort(lows)[-problem.top])
    high = max(float(highs.max()), low + 1e-6)
    start = max(low, float(np.sort(problem.means - 3 * problem.sds)[-problem.top]))
    end = min(high, float((problem.means + 4 * problem.sds).max()))
    spots = [np.linspace(low, high, size // 4), np.linspace(start, max(start, end), size)]
    finite = {prior for prior in priors if isinstance(prior, Discrete | States)}
    values = np.unique(np.concatenate([problem.means, *(atoms(prior)[0] for prior in finite)]))
    if finite and np.count_nonzero(values >= low) <= MAX_ATOMS:
        spots.append(values[values >= low])
    levels = np.unique(np.concatenate(spots))
    return levels[np.diff(levels, prepend=-np.inf) > 1e-10 * (high - low)]


def _relax_one(
    problem: Problem, levels: Floats, limit: float, sense: float, travel: float
) -> Relaxation:
    within = problem.depths > 0
    visits = sense * problem.first_costs[within] + travel * problem.costs.tolls[within]
    visit = float(np.median(visits[visits > 0])) if visits.any() else 1.0
    guess = 0.25 / (limit + visit) if visits.any() else 0.0
    best: list[Relaxation] = []

    @cache
    def bound_at(rung: int) -> float:
        price = guess * PRICE_RATIO**rung
        ramps = surplus(problem, levels, sense * price, travel * price)
        bound = mean_of_top(ramps, levels, problem.top) + price * limit / problem.top
        if not best or bound < best[0].bound:
            best[:] = [
                Relaxation(bound, sense * price, travel * price, price * limit, levels, ramps)
            ]
        return bound

    _descend(bound_at, reach=48 if guess else 0)
    return best[0]


def _descend(function: Callable[[int], float], reach: int) -> None:
    """Walk whole numbers within `reach` of 0 to a cached, single-valleyed function's minimum."""
    here = 0
    for stride in (4, 2, 1):
        for direction in (-stride, stride):
            while function(here) > function(max(-reach, min(reach, here + direction))) + 1e-7:
                here = max(-reach, min(reach, here + direction))


def _tour_bound(problem: Problem, relaxation: Relaxation) -> float:
    budget, top = problem.network.budget, problem.top
    limit = min((x for x in (budget.travel, budget.total) if x is not None), default=math.inf)
    if limit == math.inf or not problem.costs.solo.any():
        return math.inf
    levels, best = relaxation.levels, math.inf
    unread = np.maximum(0.0, problem.means[:, None] - levels)
    prizes = relaxation.ramps - unread
    sure = top * levels + unread.sum(axis=0) + relaxation.paid
    hoped = int(np.argmin(sure + prizes.sum(axis=0)))
    for column in np.linspace(hoped, np.argmin(sure + prizes.max(axis=0)), 4).astype(int):
        total = sure[column] + problem.costs.prize_bound(prizes[:, column], limit)
        best = min(best, float(total) / top)
    return best
