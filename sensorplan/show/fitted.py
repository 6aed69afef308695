"""The rules of a plan that carries a belief from query to query, told stop by stop."""

import numpy as np

from runtime.fitted.rules import FittedRules, unpack
from runtime.fitted.tails import HEAVY
from runtime.fitted.tariff import Tariff
from runtime.legs import START, Legs
from runtime.plan import Plan
from runtime.ranking import NINETY_PERCENT
from sensorplan.show.figures import Figure, Telling, Usual, Wager
from sensorplan.show.wording import Voice

_SIMPLE = {
    "shortlist": "Read once if it won the last query, or if the budget reaches this far down.",
    "winners": "Read once if it was in the better half of the last query, or when its turn comes.",
}
_GAPS = np.linspace(8, 0, 400)


def usual_ranges(plan: Plan, rules: FittedRules) -> dict[int, Usual]:
    """Return each node's range, by roster index, while its group as a whole reads as usual.

    What all nodes share, such as the weather, says nothing about which of them wins.
    """
    model, sign = rules.model, plan.question.sign
    ranges: dict[int, list[float]] = {}
    for group in model.groups:
        size = len(group.nodes)
        parts = [unpack(part, size) for part in group.parts]
        shared = np.vstack([unpack(group.waves, size) / np.sqrt(2), *(part[1:] for part in parts)])
        if size > 1:
            shared -= shared.mean(axis=1, keepdims=True)
        variances = (shared**2).sum(axis=0) + sum(part[0] ** 2 for part in parts)
        levels = np.array(group.means) + np.outer([-1, 0, 1], NINETY_PERCENT * np.sqrt(variances))
        readings = np.sort(model.warp.origin + sign * model.warp.offset(levels), axis=0)
        ranges |= dict(zip(group.nodes, readings.T.tolist(), strict=True))
    for index, node in enumerate(plan.nodes):
        if node.prior:
            mean, reach = node.prior.mean, NINETY_PERCENT * node.prior.sd
            ranges[index] = [mean - reach, mean, mean + reach]
    span = min(low for low, _, _ in ranges.values()), max(high for _, _, high in ranges.values())
    return {index: Usual(low, middle, high, span) for index, (low, middle, high) in ranges.items()}


def tell_fitted(
    plan: Plan, rules: FittedRules, voice: Voice, usual: dict[int, Usual]
) -> list[Telling]:
    legs, tariff, tellings = Legs(plan), Tariff(plan, rules), []
    node_prices = np.array(rules.node_prices or np.zeros(len(plan.nodes)))
    wear = tariff.call_prices(node_prices) + node_prices[tariff.tour] * tariff.readings
    for rank, index in enumerate(plan.tour):
        node, here = plan.nodes[index], plan.tour[rank - 1] if rank else START
        price = rules.price * (legs.reach(here, index) + node.cost[0]) + float(wear[rank])
        worth = f"{price:.2g} {plan.question.unit}".rstrip()
        figures: list[Figure] = [usual[index]]
        if rules.simple:
            words = [_SIMPLE[rules.simple]]
        else:
            words = [f"Call it if that should improve the answer by about {worth} or more."]
            words.append("Read until more is not worth its energy." if node.prior else "Read once.")
            figures.insert(0, _wager(price, usual[index]))
        low, high = voice.number(usual[index].low), voice.reading(usual[index].high)
        words.append(f"It mostly reads {low} to {high}.")
        tellings.append(Telling(words, figures))
    return tellings


def common_rules(plan: Plan, rules: FittedRules, voice: Voice) -> list[str]:
    """Return what holds for every stop."""
    words = [
        "After each reading, and between queries, the station updates its belief of every node."
    ]
    if rules.model.groups:
        words.append("Ranges are for a time when the network as a whole reads as usual.")
    if rules.simple:
        words.append("A simple rule did best on the history, so the plan follows it.")
    elif plan.budget.average is not None:
        words.append("It calls fewer nodes when it has overspent, and more when it has saved.")
    if rules.sweep:
        words.append(
            f"A node is due a call after about {1 / rules.sweep:,.0f} queries without one."
        )
    if plan.question.alarm is not None:
        level = voice.reading(plan.question.alarm)
        words.append(f"Nodes that may be {voice.better} the alarm level, {level}, get priority.")
    return words


def _wager(price: float, usual: Usual) -> Wager:
    """Solve `sd * loss(gap / sd) = price` for the gap, over the doubts that the node may be in."""
    widest = max((usual.high - usual.low) / (2 * NINETY_PERCENT), 4 * price, 1e-30)
    sds = np.linspace(widest / 40, widest, 40)
    return Wager(sds.tolist(), (sds * np.interp(price / sds, HEAVY.loss(_GAPS), _GAPS)).tolist())
