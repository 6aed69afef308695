"""Why a node is not in the order."""

import numpy as np

from runtime.draws import BLOCK, Block
from runtime.geometry import metres, points
from runtime.plan import Plan
from sensorplan.show.figures import Usual
from sensorplan.show.wording import Voice, percent

_BLOCKS = 8
_UNLIKELY = 0.02


def reasons(plan: Plan, voice: Voice, usual: dict[int, Usual]) -> dict[int, str]:
    """Return a sentence for each node that the plan never visits, by roster index."""
    others = sorted(set(range(len(plan.nodes))) - set(plan.tour))
    unreachable = set(plan.unreachable)
    chances = _chances(plan, [index for index in others if plan.nodes[index].prior])
    found = {}
    for index in others:
        node = plan.nodes[index]
        if node.prior and not node.prior.sd:
            found[index] = f"Its value is known to be {voice.reading(node.prior.mean)}."
        elif index in unreachable:
            found[index] = _out_of_reach(plan, index)
        elif plan.question.objective == "collect" and node.prior:
            mean = voice.reading(node.prior.mean)
            found[index] = f"Its readings average {mean}, and others give more for their energy."
        elif node.prior:
            bar = f"{voice.better} the plan's mean find, {voice.reading(plan.expected)}"
            chance = f"Its chance of being {bar}, is {percent(chances[index])}"
            rest = "" if chances[index] < _UNLIKELY else f", but {_outbid(plan, index)}"
            found[index] = f"{chance}{rest}."
        else:
            low, high = voice.number(usual[index].low), voice.reading(usual[index].high)
            found[index] = f"It mostly reads {low} to {high}, and {_outbid(plan, index)}."
    return found


def _chances(plan: Plan, nodes: list[int]) -> dict[int, float]:
    priors = [prior for index in nodes if (prior := plan.nodes[index].prior)]
    sign, wins = plan.question.sign, np.zeros(len(priors))
    for number in range(_BLOCKS):
        wins += (sign * Block(priors, 0, number).truths > sign * plan.expected).sum(axis=0)
    return dict(zip(nodes, (wins / (_BLOCKS * BLOCK)).tolist(), strict=True))


def _out_of_reach(plan: Plan, index: int) -> str:
    node, budget = plan.nodes[index], plan.budget
    limits = [limit for limit in (budget.sensing, budget.total) if limit is not None]
    if limits and node.cost[0] > min(limits):
        return f"One reading costs {node.cost[0]:g}, and the budget is {min(limits):g}."
    if plan.travel.model in ("plane", "globe"):
        globe = plan.travel.model == "globe"
        start, at = points(np.array([plan.travel.start, node.at]), globe)
        return (
            f"It is out of reach of the budget, {metres(start, at, globe):,.0f} m from the start."
        )
    if node.wake:
        return f"A call costs {node.wake:.4g} and a reading {node.cost[0]:g}, which is over budget."
    return "It is out of reach: there is no way to it, or none within the budget."


def _outbid(plan: Plan, index: int) -> str:
    node = plan.nodes[index]
    if plan.travel.model in ("plane", "globe"):
        return f"others promise more for the travel (a detour of {_detour(plan, index):,.0f} m)"
    if plan.travel.is_route:
        return "others promise more for the travel"
    return (
        f"others promise more for the energy ({node.wake + node.cost[0]:.4g} for a first reading)"
    )


def _detour(plan: Plan, index: int) -> float:
    """Return the fewest metres by which a stop at this node would lengthen the route."""
    globe, start = plan.travel.model == "globe", plan.travel.start
    places = [start, *(plan.nodes[node].at for node in plan.tour), *[start] * plan.travel.returns]
    route = points(np.array(places), globe)
    away = metres(route, points(np.array(plan.nodes[index].at), globe), globe)
    detours = away[:-1] + away[1:] - metres(route[:-1], route[1:], globe)
    return max(0.0, float(detours.min(initial=np.inf if plan.travel.returns else away[-1])))
