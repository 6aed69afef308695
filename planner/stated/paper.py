"""Guha and Munagala's policies: Figure 1 for `select`, and Figure 2 for `collect`.

Their arm is our node, a play a reading, C the sensing budget and L the travel budget. `Q_i(λ)` is
`surplus`, at a threshold of λ/K and a price of λ/C. `W(λ)` is the best tour's sum of these, and
λ* is where `W(λ) = λ`. `P_i*` is the rule that earns `Q_i(λ*)`.
"""

import math
from collections.abc import Callable

import numpy as np

from planner.network import Network
from planner.progress import report
from planner.stated.arms import prior_of
from planner.stated.assembly import assemble
from planner.stated.chains import Chain, Floats, Ints, chain_for, learning_depth
from planner.stated.grids import Span
from planner.stated.imitation import rules_like
from planner.stated.kernels import look_ahead
from planner.stated.problem import Problem, restate
from planner.stated.surplus import surplus
from planner.travel import Costs
from runtime.node.lookup import round_down
from runtime.plan import Plan
from runtime.priors import States, extent
from runtime.stated.rules import SKIP, StatedRules, Stop

EPSILON = 1e-3
LATTICE_STEP = 0.1
MAX_DEPTH = 120


def refusal(network: Network) -> str | None:
    """Say why the paper has no policy for this network, if it has none."""
    budget, travels = network.budget, network.travel.model != "none"
    if budget.average is not None or budget.lifetime_s is not None:
        return "it needs a fixed budget C for each query, and `average` and `lifetime` give none"
    apart = (budget.sensing, budget.travel)
    if (
        travels
        and budget.total is not None
        and (None in apart or sum(filter(None, apart)) > budget.total)
    ):
        return "it needs `sensing` and `travel` budgets of their own, and cannot split `total`"
    if network.question.objective == "collect":
        if budget.sensing is None and budget.total is None:
            return "its Figure 2 needs a `sensing` budget to halve"
        if any(
            len(set(n.cost)) > 1 or not n.cost[0] or isinstance(n.prior, States)
            for n in network.nodes
        ):
            return "its Figure 2 needs readings that never run out, at a constant, positive cost"
    return None


def paper_problem(network: Network, costs: Costs, seed: int) -> Problem:
    """Count rewards from 0 where none is below it, and otherwise from the lowest prior mean."""
    sign, priors = network.question.sign, [prior_of(node) for node in network.nodes]
    origin = 0.0 if has_guarantee(network) else min(sign * prior.mean for prior in priors)
    return restate(network, costs, seed, origin)


def has_guarantee(network: Network) -> bool:
    """Whether rewards run from 0 up, as the paper's ratio needs."""
    sign, priors = network.question.sign, [prior_of(node) for node in network.nodes]
    return all(min(sign * x for x in extent(prior)) >= 0 for prior in priors)


def plan_paper(problem: Problem, ideal: float | None) -> Plan:
    report("Finding the paper's λ*")
    budget = problem.network.budget
    capacity = min((x for x in (budget.sensing, budget.total) if x is not None), default=math.inf)
    limit = math.inf if budget.travel is None else budget.travel
    if not problem.collects:
        return _figure_one(problem, capacity, limit, np.ones(len(problem.arms)), ideal)
    # The chosen node is called a second time, which on a star costs a second toll.
    spare = problem.costs.tolls[problem.depths > 0].max(initial=0.0)
    plans = [
        _figure_one(problem, capacity / 2, max(0.0, limit - spare), problem.first_costs, ideal)
    ]
    dear = (problem.first_costs > capacity / 2) & (problem.depths > 0)
    if dear.any():
        node = int(np.where(dear, problem.means, -np.inf).argmax())
        stop = Stop((), (SKIP,), ceiling=capacity)
        plans.append(
            _assemble(problem, [node], [stop], 0.0, lambda n: _chain(problem, n, 0.0), ideal)
        )
    return max(plans, key=lambda plan: plan.expected)


def balance(
    problem: Problem, capacity: float, limit: float, per: Floats
) -> tuple[float, list[int]]:
    """Return λ* and its tour. Rewards count per unit of `per`, which is Appendix A's cost.

    For a given tour the sum of Q falls as λ rises, so it meets λ once. A richer tour at that λ
    moves the meeting point up, and the search ends when there is none.
    """
    usable = np.isfinite(problem.costs.solo) & (problem.costs.solo <= limit)
    if problem.collects:
        usable &= problem.first_costs <= capacity

    def prizes(penalty: float, nodes: Ints) -> Floats:
        values = np.zeros(len(per))
        for unit in np.unique(per[nodes]):
            alike, level = nodes[per[nodes] == unit], np.array([unit * penalty / problem.top])
            price = unit * penalty / capacity if capacity else 1e30
            values[alike] = surplus(problem, level, price, nodes=alike, proven=False)[:, 0] / unit
        return values

    def meeting(tour: list[int], low: float) -> float:
        high = max(low, 1e-6)
        while prizes(high, np.array(tour)).sum() > high:
            low, high = high, 4 * high
        while high - low > EPSILON * high and high > 1e-9:
            middle = (low + high) / 2
            low, high = (
                (middle, high) if prizes(middle, np.array(tour)).sum() > middle else (low, middle)
            )
        return low

    everyone = np.flatnonzero(usable)
    penalty = max(0.0, float((problem.means / per)[everyone].max(initial=0.0)) / 2)
    tour: list[int] = []
    for _ in range(12):
        offered = prizes(penalty, everyone)
        if not problem.costs.is_route and limit == math.inf:
            richer = np.argsort(-offered, kind="stable")[: np.count_nonzero(offered > 0)].tolist()
        else:
            richer = problem.costs.best_tour(offered, limit, problem.seed)
        if not richer or (tour and offered[richer].sum() <= (1 + EPSILON) * offered[tour].sum()):
            break
        tour, penalty = richer, meeting(richer, penalty if tour else 0.0)
    final = prizes(penalty, np.array(tour, dtype=int))
    tour = [node for node in tour if final[node] > 0]
    return penalty, tour if problem.costs.is_route else sorted(tour, key=lambda node: -final[node])


def single_arm(chain: Chain, threshold: float, price: float) -> tuple[float, Floats]:
    """Lemma 3.2: return Q, and the advantage of playing in each state, for `P_i*` to follow."""
    values = np.maximum(0.0, chain.reward - threshold)[:, None]
    charges, afford = price * (chain.due - chain.paid), np.ones(len(values) + 1, np.int64)
    advantage = look_ahead(chain, values, -charges - 1e-12, afford, np.zeros((0, 0)), True)
    return float(values[0, 0]), advantage[:, 0]


def _figure_one(
    problem: Problem, capacity: float, limit: float, per: Floats, ideal: float | None
) -> Plan:
    penalty, tour = balance(problem, capacity, limit, per)
    accept, stops, spent, sure = penalty / problem.top, [], 0.0, 0
    ceiling = capacity if problem.collects else None
    for node in tour:
        chain, price = (
            _chain(problem, node, accept),
            per[node] * penalty / capacity if capacity else 1e30,
        )
        advantage = single_arm(chain, per[node] * accept, price)[1]
        if advantage[0] > 0:
            rules, unit = rules_like(problem.arms[node], chain, advantage[None], None, 0.0)
            stops.append(Stop(tuple(rules), ("a",), unit, ceiling))
            spent += problem.first_costs[node]
        else:
            stops.append(Stop((), (SKIP,), ceiling=ceiling))
            sure += 1
        if spent > capacity or sure == problem.top:
            break
    return _assemble(
        problem, tour[: len(stops)], stops, accept, lambda n: _chain(problem, n, accept), ideal
    )


def _step(accept: float) -> float:
    """Return a lattice step that puts `accept` halfway between two points."""
    return accept / (round(accept / LATTICE_STEP) + 0.5) if accept > 0.02 else LATTICE_STEP


def _chain(problem: Problem, node: int, accept: float) -> Chain:
    arm = problem.arms[node]
    depth = learning_depth(arm, round_down(min(MAX_DEPTH, int(problem.depths[node]))))
    return chain_for(arm, depth, _step(accept), -math.inf if problem.collects else accept)


def _assemble(
    problem: Problem,
    tour: list[int],
    stops: list[Stop],
    accept: float,
    chain: Callable[[int], Chain],
    ideal: float | None,
) -> Plan:
    rules = StatedRules(problem.scale.origin, problem.scale.scale, tuple(stops), accept=accept)
    lowest = min((float(chain(node).reward.min()) for node in tour), default=0.0)
    high = max(accept, float(problem.means.max())) + 1
    levels = Span(max(min(lowest, accept - 1), accept - 40), accept, high).lattice(_step(accept))
    levels = np.zeros(1) if problem.collects else np.union1d(levels, [lowest, problem.means.max()])
    return assemble(problem, "paper", tour, rules, chain, levels, ideal)
