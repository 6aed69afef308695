"""The rules of a plan that carries a belief from query to query, told stop by stop."""

from itertools import pairwise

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
    "shortlist": "It calls the last query's winner, and then as far down as the budget reaches.",
    "winners": "It calls the better half of the last query again, and the rest in turn.",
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
    prices, tellings = _call_prices(plan, rules), []
    alike = _are_alike(prices, plan)
    for index, price in zip(plan.tour, prices, strict=True):
        node = plan.nodes[index]
        low, high = voice.number(usual[index].low), voice.reading(usual[index].high)
        words, figures = [f"Mostly reads {low} to {high}."], list[Figure]([usual[index]])
        if not rules.simple:
            figures.insert(0, _wager(price, usual[index]))
            if not alike:
                words.append(f"Worth a call for a gain of {_gain(price, plan)}.")
            if node.prior:
                words.append("Read until more is not worth its energy.")
        tellings.append(Telling(words, figures))
    return tellings


def common_rules(plan: Plan, rules: FittedRules, voice: Voice) -> list[str]:
    """Return what holds for every stop."""
    words = [
        "After each reading, and between queries, the station updates its belief of every node."
    ]
    if rules.simple:
        words.append(f"A simple rule did best on the history. {_SIMPLE[rules.simple]}")
    elif _spends_all(plan):
        words.append(
            "It calls the nodes likeliest to improve the answer, as far as the budget goes."
        )
    else:
        prices = _call_prices(plan, rules)
        least = _gain(max(prices), plan) if _are_alike(prices, plan) else "the amount shown"
        words.append(f"It calls a node when it expects the answer to improve by {least} or more.")
        words.append("That bar rises when it has overspent, and falls when it has saved.")
    if rules.model.groups:
        words.append("A node with history is read once a call.")
        words.append("Ranges are for a time when the network as a whole reads as usual.")
    if rules.sweep:
        words.append(
            f"A node is due a call after about {1 / rules.sweep:,.0f} queries without one."
        )
    if plan.question.alarm is not None:
        level = voice.reading(plan.question.alarm)
        words.append(f"Nodes that may be {voice.better} the alarm level, {level}, get priority.")
    return words


def _call_prices(plan: Plan, rules: FittedRules) -> list[float]:
    """Return what a call on each stop, with one reading, costs in the readings' unit."""
    legs, tariff = Legs(plan), Tariff(plan, rules)
    node_prices = np.array(rules.node_prices or np.zeros(len(plan.nodes)))
    wear = tariff.call_prices(node_prices) + node_prices[tariff.tour] * tariff.readings
    fares = [legs.reach(here, there) for here, there in pairwise((START, *plan.tour))]
    return list(map(float, rules.price * (tariff.readings + fares) + wear))


def _spends_all(plan: Plan) -> bool:
    """With hard limits alone nothing can be saved for later, so the price means little."""
    return plan.budget.average is None and plan.budget.lifetime_s is None


def _are_alike(prices: list[float], plan: Plan) -> bool:
    return _spends_all(plan) or max(prices) <= 1.05 * min(prices)


def _gain(price: float, plan: Plan) -> str:
    figure = np.format_float_positional(price, 2, fractional=False, trim="-")
    return f"{figure} {plan.question.unit}".rstrip()


def _wager(price: float, usual: Usual) -> Wager:
    """Solve `sd * loss(gap / sd) = price` for the gap, over the doubts that the node may be in."""
    widest = max((usual.high - usual.low) / (2 * NINETY_PERCENT), 4 * price, 1e-30)
    sds = np.linspace(widest / 40, widest, 40)
    return Wager(sds.tolist(), (sds * np.interp(price / sds, HEAVY.loss(_GAPS), _GAPS)).tolist())
