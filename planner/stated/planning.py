"""A plan for a network whose nodes all have stated priors."""

from msgspec.structs import replace

from planner.network import Network
from planner.progress import report
from planner.stated.best import plan_best
from planner.stated.bounds import collect_ideal, relax, select_bound, select_ideal
from planner.stated.paper import has_guarantee, paper_problem, plan_paper, refusal
from planner.stated.problem import restate
from planner.travel import travel_costs
from runtime.errors import InputError
from runtime.plan import Plan


def plan_stated(network: Network, method: str, seed: int) -> Plan:
    undefined = refusal(network)
    if method == "paper" and undefined:
        raise InputError(f"--method paper has no meaning here: {undefined}. Use --method best.")
    costs = travel_costs(network)
    problem = restate(network, costs, seed)
    report("Bounding what any policy can find")
    if problem.collects:
        relaxation, ideal = None, collect_ideal(problem)
        bound = ideal
    else:
        relaxation, ideal = relax(problem), select_ideal(problem)
        bound = select_bound(problem, relaxation, ideal)
    plans = []
    if not undefined:
        theirs = paper_problem(network, costs, seed)
        shift = (problem.scale.origin - theirs.scale.origin) / problem.scale.scale
        plans.append(plan_paper(theirs, None if ideal is None else ideal + shift))
    if method == "best":
        ours = plan_best(problem, relaxation, ideal, list(plans[0].tour) if plans else [])
        plans.insert(0, ours)
    sign, margin = network.question.sign, 1e-7 * problem.scale.scale
    plan = plans[-1] if sign * (plans[-1].expected - plans[0].expected) > margin else plans[0]
    forecast = replace(plan.forecast, bound=None if bound is None else problem.scale.value(bound))
    if method == "paper" and has_guarantee(network) and forecast.bound and not forecast.error:
        share = int(100 * forecast.expected / forecast.bound)
        note = f"It is proven to earn at least {share}% of what the best adaptive policy would."
        forecast = replace(forecast, notes=(*forecast.notes, note))
    return replace(plan, method=method, forecast=forecast)
