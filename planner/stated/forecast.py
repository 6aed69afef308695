"""What a plan will find and spend, worked out from its rules as they are encoded."""

import math
from collections.abc import Callable
from datetime import UTC, datetime

import numpy as np

from planner.progress import report
from planner.stated.arms import prior_of
from planner.stated.chains import Chain, Flags, Floats, is_exact
from planner.stated.encoding import choice_on
from planner.stated.grids import Grid, exact_rows, graded_rows, reward_levels
from planner.stated.passes import Flow, Model, Stage, legs_of
from planner.stated.problem import Problem
from planner.stated.windows import windows_of
from runtime.accounts import Accounts
from runtime.draws import Draws
from runtime.plan import Forecast, Plan
from runtime.priors import States
from runtime.purse import with_slack
from runtime.stated.rules import StatedRules
from runtime.station import Station

EXACT_ROWS = 256
GRADED_ROWS = 120
# Graded rows blur the spending a little at each stop, and a route's work grows with their square.
GRADED_STOPS = {False: 300, True: 120}
MAX_LEVELS = 800
# Simulation stops after about this many readings' worth of work, a visit counting as six.
SIMULATED_READINGS = 400_000
RUNS = (200, 20_000)


def exact_model(
    problem: Problem, tour: list[int], chain: Callable[[int], Chain], levels: Floats
) -> Model | None:
    """Return a model that follows every query, or None if the plan must be simulated.

    `levels` serves where the levels that can arise are too many to list.
    """
    terms, chains = problem.terms, [chain(node) for node in tour]
    arms, depths = [problem.arms[node] for node in tour], [int(c.taken[-1]) for c in chains]
    is_open = problem.top > 1 or terms.loose or problem.is_rationed
    if is_open or not all(map(is_exact, arms, depths)):
        return None
    rows = exact_rows(
        problem, zip(tour, chains, strict=True), EXACT_ROWS * (8 if problem.collects else 1)
    )
    if rows is None:
        if len(tour) > GRADED_STOPS[problem.costs.is_route] or problem.collects:
            return None
        rows = graded_rows(problem, np.array(tour), GRADED_ROWS)
    if not problem.collects:
        listed = reward_levels(problem, chains, MAX_LEVELS)
        start = max(levels[0], problem.fallback(tour))
        levels = np.union1d(levels, start) if listed is None else listed
    elif max(depths, default=0) > 8 and not _one_price(problem, tour):
        return None
    return Model(problem, Grid(rows, levels), chain)


def evaluate(model: Model, tour: list[int], rules: StatedRules) -> Forecast:
    """Carry every query's chance along the tour. `expected` comes back as a level."""
    problem, grid, is_paper = model.problem, model.grid, rules.accept is not None
    table = problem.costs.legs(tour) if problem.costs.is_route else None
    legs = problem.costs.tolls[tour] if table is None else legs_of(table, range(1, len(tour) + 1))
    stages = model.stages(tour, legs)
    mass = grid.start(-math.inf if is_paper and tour else problem.fallback(tour))
    # On a route, travel depends on where the query last was.
    last_seen = {0: mass}
    expected, travel, visits, energy = 0.0, 0.0, [], []
    for place, (stage, stop) in enumerate(zip(stages, rules.stops, strict=True), start=1):
        report("Forecasting", place, len(tour))
        if stop.ceiling is not None:
            stage = stage._replace(ceiling=stop.ceiling)
        chain, _, _, afford, _ = model.footing(stage)
        windows = windows_of(stop.rules, stop.unit, problem.arms[stage.node], chain, grid.levels)
        choice = choice_on(model, rules, stop)
        visited = (choice > 0) & (np.arange(len(grid.rows)) < afford[0])[:, None]
        accept = _accept(problem, rules, stage, is_last=place == len(tour))
        cut_ends = is_paper or (problem.collects and _one_price(problem, tour))
        flow = model.forward(stage, mass, windows, choice, accept=accept, cut_ends=cut_ends)
        found, spent, recalls = _takings(model, stage, flow, accept, is_paper)
        expected += found
        energy.append(spent)
        calls = float(mass[visited].sum()) + recalls
        if is_paper and problem.collects and (stop.rules or recalls):
            visited[:] = True
        visits.append(float(mass[visited].sum()))
        if table is None:
            travel += calls * problem.costs.tolls[stage.node]
        else:
            for origin, there in last_seen.items():
                added = table[origin, place] + table[place, 0] - table[origin, 0]
                travel += float(there[visited].sum()) * added
            last_seen = _pass_by(model, stage, last_seen, visited, accept, is_paper)
            last_seen[place] = np.maximum(0.0, flow.onward - sum(last_seen.values()))
        mass = flow.onward
    expected += float((mass @ grid.levels).sum())
    return Forecast(
        expected, sum(energy), float(travel), visits=tuple(visits), energy=tuple(energy)
    )


def simulate(problem: Problem, plan: Plan, ideal: float | None) -> Forecast:
    """Run seeded queries through the executor. `expected` and `error` come back as levels.

    The true top and the estimates' errors have known means, which cuts the noise.
    """
    station, nodes, scale = Station(plan), plan.nodes, problem.scale
    index = {node.id: i for i, node in enumerate(nodes)}
    draws = Draws([prior_of(node) for node in nodes], problem.seed)
    visits, energy, travel = np.zeros(len(nodes)), np.zeros(len(nodes)), 0.0
    at, work = datetime.fromtimestamp(0, UTC), 0
    records: list[tuple[float, float, float]] = []
    enough = round(problem.effort * SIMULATED_READINGS)
    while len(records) < RUNS[0] or (len(records) < RUNS[1] and work < enough):
        report("Simulating the plan", min(work, enough), enough)
        truths, read = draws.run(len(records))
        station.accounts = Accounts(balance=station.accounts.balance * problem.is_rationed)
        answer = station.query(lambda name: read(index[name]), at)  # noqa: B023
        for visit in answer.visits:
            visits[index[visit.node]] += 1
            energy[index[visit.node]] += visit.spent.sensing
            work += visit.count + 6
        travel, work = travel + answer.spent.travel, work + 30
        if problem.collects:
            due = sum(visit.count * truths[index[visit.node]] for visit in answer.visits)
            records.append((answer.collected, due, scale.sign * truths.max()))
            continue
        named = sum(truths[index[name]] for name in answer.chosen) / problem.top
        claimed = sum(estimate.value for estimate in answer.estimates) / problem.top
        best = np.partition(scale.sign * truths, -problem.top)[-problem.top :].mean()
        records.append((named, claimed, best))
    runs, (found, claimed, best) = len(records), np.array(records).T
    found = (scale.sign * found - scale.origin) / scale.scale
    controls = [np.ones(runs)]
    if not problem.collects and ideal is not None:
        surprise = found - (scale.sign * claimed - scale.origin) / scale.scale
        controls += [surprise, (best - scale.origin) / scale.scale - ideal]
    fit = np.linalg.lstsq(np.transpose(controls), found, rcond=1e-9)[0]
    if min(np.std(control) for control in controls[1:] or [found]) < 1e-6:
        controls, fit = controls[:1], np.array([found.mean()])
    tour = list(plan.tour)
    return Forecast(
        expected=float(fit[0]),
        sensing=float(energy.sum()) / runs,
        travel=travel / runs,
        error=float(np.std(found - fit @ controls)) / math.sqrt(runs),
        visits=tuple(np.minimum(1.0, visits[tour] / runs).tolist()),
        energy=tuple((energy[tour] / runs).tolist()),
    )


def _one_price(problem: Problem, tour: list[int]) -> bool:
    """Whether a budget too small for one more reading here is too small for any later stop."""
    costs = {cost for node in tour for cost in problem.arms[node].cost}
    return len(costs | set(problem.first_costs[tour].tolist())) <= 1 and not any(
        isinstance(problem.arms[node].prior, States) for node in tour
    )


def _accept(problem: Problem, rules: StatedRules, stage: Stage, is_last: bool) -> float:
    if rules.accept is None:
        return math.inf
    if not problem.collects:
        return rules.accept
    return -math.inf if is_last else rules.accept * problem.arms[stage.node].cost[0]


def _takings(
    model: Model, stage: Stage, flow: Flow, accept: float, is_paper: bool
) -> tuple[float, float, float]:
    """Return what a visit adds to the objective beyond the mass that goes on, and its energy.

    The third figure is the chance of a second call, which only Figure 2 makes.
    """
    problem, chain = model.problem, model.footing(stage).chain
    arm, ended = problem.arms[stage.node], (flow.stopped + flow.cut).sum(axis=0)
    spent, recalls = float(ended @ chain.paid), 0.0
    taken = (flow.stopped * (chain.reward >= accept) + flow.cut).sum(axis=0)
    if not problem.collects:
        return float(taken @ chain.reward) if is_paper else 0.0, spent, recalls
    if is_paper:
        half = arm.readings_within(with_slack(stage.ceiling))
        readings = np.minimum(half, arm.max_readings - chain.taken)
        more, recalls = taken * readings, float(taken @ (readings > 0))
    else:
        more = (flow.cut * model.partial_readings(stage)).sum(axis=0)
    found = _collected(chain, ended) + float(more @ chain.reward)
    return found, spent + more.sum() * arm.cost[-1], recalls


def _collected(chain: Chain, ended: Floats) -> float:
    """Return the expected sum of a visit's readings, given the chance of ending in each state."""
    if chain.layer[-1] < len(chain.reward) - 1 or chain.width:
        # Optional stopping: the sum's mean is that of the count times the final estimate.
        return float(ended @ (chain.taken * chain.reward))
    reach, total = np.eye(1, len(ended))[0] * ended.sum(), 0.0
    for u in range(len(ended)):
        edges, going = slice(chain.first[u], chain.first[u + 1]), reach[u] - ended[u]
        np.add.at(reach, chain.child[edges], going * chain.chance[edges])
        total += going * chain.earns[u]
    return float(total)


def _pass_by(
    model: Model,
    stage: Stage,
    last_seen: dict[int, Floats],
    visited: Flags,
    accept: float,
    is_paper: bool,
) -> dict[int, Floats]:
    """Return the mass, by where it last was, that skips this stop and takes note of its mean."""
    if is_paper and (visited.any() or model.problem.means[stage.node] >= accept):
        return {}
    lifted = model.grid.start(model.problem.means[stage.node])[0]
    column, passed = int(np.flatnonzero(lifted)[-1]), {}
    for origin, there in last_seen.items():
        skips = np.where(visited, 0.0, there)
        below = skips[:, :column].sum(axis=1, keepdims=True)
        if skips.sum() > 1e-12:
            skips[:, :column] = 0.0
            passed[origin] = skips + below * lifted
    return passed
