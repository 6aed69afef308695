"""Everything that `show` says of a plan, before it is laid out."""

from dataclasses import dataclass
from statistics import median

from runtime.legs import START, Legs
from runtime.plan import Plan
from runtime.stated.rules import StatedRules
from sensorplan.show.figures import Figure, Usual
from sensorplan.show.fitted import common_rules, tell_fitted, usual_ranges
from sensorplan.show.omissions import reasons
from sensorplan.show.stated import tell_stated
from sensorplan.show.wording import Voice


@dataclass(frozen=True)
class StopView:
    """`chance` is that of a visit, and `sensing` the mean energy of its readings per query.

    `leg` is the cost of one call, or of getting here from the stop before.
    """

    rank: int
    node: int
    id: str
    chance: float
    sensing: float
    leg: float
    rule: str
    figures: list[Figure]


@dataclass(frozen=True)
class Explanation:
    plan: Plan
    voice: Voice
    common: list[str]
    stops: list[StopView]
    left_out: dict[int, str]

    def left_out_by_reason(self) -> dict[str, list[str]]:
        ids: dict[str, list[str]] = {}
        for node, reason in self.left_out.items():
            ids.setdefault(reason, []).append(self.plan.nodes[node].id)
        return ids

    def fields(self) -> dict[str, object]:
        keys = ("rank", "id", "chance", "sensing", "leg", "rule")
        return {
            "rules": self.common,
            "stops": [{key: getattr(stop, key) for key in keys} for stop in self.stops],
            "left_out": [
                {"id": self.plan.nodes[node].id, "reason": reason}
                for node, reason in self.left_out.items()
            ],
        }


def explain(plan: Plan) -> Explanation:
    rules = plan.rules
    usual: dict[int, Usual] = {}
    if isinstance(rules, StatedRules):
        spreads = [node.prior.sd for node in plan.nodes if node.prior and node.prior.sd]
        voice = Voice(plan.question, median(spreads or [rules.scale]))
        tellings, common = tell_stated(plan, rules, voice), _common_stated(plan, rules)
    else:
        usual = usual_ranges(plan, rules)
        voice = Voice(plan.question, median(one.high - one.low for one in usual.values()) / 3 or 1)
        tellings, common = tell_fitted(plan, rules, voice, usual), common_rules(plan, rules, voice)
    legs, forecast = Legs(plan), plan.forecast
    stops = [
        StopView(
            rank + 1,
            node,
            plan.nodes[node].id,
            forecast.visits[rank] if forecast.visits else 1.0,
            forecast.energy[rank] if forecast.energy else 0.0,
            legs.reach(plan.tour[rank - 1] if rank else START, node),
            " ".join(told.words),
            told.figures,
        )
        for rank, (node, told) in enumerate(zip(plan.tour, tellings, strict=True))
    ]
    return Explanation(plan, voice, common, stops, reasons(plan, voice, usual))


def _common_stated(plan: Plan, rules: StatedRules) -> list[str]:
    words = [
        "A node's estimate weighs its prior with this visit's readings.",
        "The range in which it is read again shifts as they add up.",
    ]
    if rules.accept is not None:
        words.append("The query ends once it has its answer, or when the budget runs out.")
    elif any(len(stop.rules) > 1 for stop in rules.stops):
        also = " and the best estimate so far" if rules.best_edges else ""
        words.append(f"A rule's variant is chosen by the energy spent{also}.")
    if rules.accept is None and plan.question.objective == "select":
        words.append("At the end the best estimate wins, whether or not its node was read.")
    return words
