"""A plan for a network whose nodes all have stated priors."""

import dataclasses

from msgspec.structs import replace

from planner.network import Network
from planner.progress import report
from planner.stated.best import plan_best
from planner.stated.bounds import Relaxation, collect_ideal, relax, select_bound, select_ideal
from planner.stated.paper import has_guarantee, paper_problem, plan_paper, refusal
from planner.stated.problem import Problem, restate
from planner.travel import travel_costs
from runtime.errors import InputError
from runtime.plan import Plan

# The share of a full simulation that is spent on seeing whether the paper's policy is in the race.
GLANCE = 0.05


def plan_stated(network: Network, method: str, seed: int) -> Plan:
    if method == "paper" and (undefined := refusal(network)):
        raise InputError(f"--method paper has no meaning here: {undefined}. Use --method best.")
    problem = restate(network, travel_costs(network), seed)
    report("Bounding what any policy can find")
    if problem.collects:
        relaxation, ideal = None, collect_ideal(problem)
        bound = ideal
    else:
        relaxation, ideal = relax(problem), select_ideal(problem)
        bound = select_bound(problem, relaxation, ideal)
    plan = _paper(problem, ideal) if method == "paper" else _better(problem, relaxation, ideal)
    forecast = replace(plan.forecast, bound=None if bound is None else problem.scale.value(bound))
    if method == "paper" and has_guarantee(network) and forecast.bound and not forecast.error:
        share = int(100 * forecast.expected / forecast.bound)
        note = f"It is proven to earn at least {share}% of what the best adaptive policy would."
        forecast = replace(forecast, notes=(*forecast.notes, note))
    return replace(plan, method=method, forecast=forecast)


def _paper(problem: Problem, ideal: float | None, effort: float = 1.0) -> Plan:
    theirs = paper_problem(problem.network, problem.costs, problem.seed)
    shift = (problem.scale.origin - theirs.scale.origin) / problem.scale.scale
    theirs = dataclasses.replace(theirs, effort=effort)
    return plan_paper(theirs, None if ideal is None else ideal + shift)


def _better(problem: Problem, relaxation: Relaxation | None, ideal: float | None) -> Plan:
    """Return our plan, or the paper's where that is defined and does better."""
    if refusal(problem.network):
        return _without_paper(problem, relaxation, ideal)
    theirs = _paper(problem, ideal, GLANCE)
    ours = plan_best(problem, relaxation, ideal, list(theirs.tour))
    sign, margin = problem.scale.sign, 1e-7 * problem.scale.scale
    if sign * (ours.expected - theirs.expected) < 4 * theirs.forecast.error > 0:
        theirs = _paper(problem, ideal)
    return theirs if sign * (theirs.expected - ours.expected) > margin else ours


def _without_paper(problem: Problem, relaxation: Relaxation | None, ideal: float | None) -> Plan:
    """No price may fit an average: `collect` takes all or nothing, and a route comes in lumps."""
    network, budget = problem.network, problem.network.budget
    if budget.average is None:
        return plan_best(problem, relaxation, ideal, [])
    plans = [] if problem.collects else [plan_best(problem, relaxation, ideal, [])]
    if problem.collects or problem.costs.is_route:
        total = budget.average if budget.total is None else min(budget.total, budget.average)
        capped = dataclasses.replace(network, budget=replace(budget, total=total))
        plans.append(plan_best(dataclasses.replace(problem, network=capped), relaxation, ideal, []))
    return problem.best_of(*plans)
