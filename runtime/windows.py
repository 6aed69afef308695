"""Where sleeping nodes' windows fall along a plan's order, and how long a query takes.

Windows keep to the local clock, as scheduled queries do. Each opens a little after that of the
stop before, so a query that starts on time meets them all in one pass.
"""

import math
from dataclasses import dataclass

from runtime.plan import Plan
from runtime.spec import Node
from runtime.stated.rules import BandRule, StatedRules

LEAD_S = 1.0  # Lets a query start a little late, and the first node's clock run a little fast.
_DEADLINE_SHARE = 0.8
_TYPICAL_MOST_READINGS = 2  # A fitted rule reads once, and once more to confirm a surprise.


@dataclass(frozen=True)
class Duration:
    """`reading_s` is a query's mean time in readings, and `pass_s` spans all windows.

    A query that is not started on the windows' beat first waits up to `wait_s`.
    """

    reading_s: float
    pass_s: float
    wait_s: float


def listen_ms(node: Node) -> tuple[int, int] | None:
    """Return a sleeping node's period and window as its program takes them."""
    if node.listen is None:
        return None
    return math.ceil(node.listen.every_s * 1000), math.ceil(node.listen.for_s * 1000)


def window_offsets(plan: Plan) -> dict[int, float]:
    """Return, for each sleeping stop, the seconds from a query's start to its window."""
    listens = [listen for node in plan.tour if (listen := plan.nodes[node].listen)]
    if not listens or plan.travel.is_route:
        return {}
    room_s = min(listen.every_s for listen in listens)
    if plan.question.deadline_s is not None:
        room_s = min(room_s, plan.question.deadline_s)
    gap_s = max(0.0, _DEADLINE_SHARE * room_s - LEAD_S) / len(listens)
    offsets, at_s = {}, LEAD_S
    for stop, index in enumerate(plan.tour):
        node = plan.nodes[index]
        if node.listen:
            offsets[index] = at_s
            at_s += min(node.listen.for_s, gap_s)
        at_s += node.reading_s * _most_readings(plan, stop)
    return offsets


def forecast_duration(plan: Plan) -> Duration:
    """Forecast a query's length. The link's own delay and a collector's journey are not known."""
    reading_s = 0.0
    for index, visits, energy in zip(
        plan.tour, plan.forecast.visits, plan.forecast.energy, strict=False
    ):
        node = plan.nodes[index]
        extra = (energy - visits * node.cost[0]) / node.cost[-1] if node.cost[-1] else 0.0
        reading_s += node.reading_s * (visits + max(0.0, extra))
    pass_s = wait_s = 0.0
    for index, offset_s in window_offsets(plan).items():
        listen = plan.nodes[index].listen
        assert listen is not None
        pass_s = max(pass_s, offset_s + listen.for_s)
        beats = plan.schedule.every_s / listen.every_s if plan.schedule else 0.5
        if abs(beats - round(beats)) > 1e-9:
            wait_s = max(wait_s, listen.every_s)
    return Duration(reading_s, pass_s, wait_s)


def duration_notes(plan: Plan) -> tuple[str, ...]:
    """Say how long a query takes, where that is more than the link's own delay."""
    duration, deadline_s = forecast_duration(plan), plan.question.deadline_s
    notes = []
    if duration.pass_s:
        notes.append(f"A query takes at most {duration.pass_s:.0f} s from its first window.")
    elif duration.reading_s:
        notes.append(f"A query's readings take {duration.reading_s:.3g} s on average.")
    if duration.wait_s:
        notes.append(
            f"It may wait up to {duration.wait_s:g} s for that window; a `schedule.every` that is"
            " a multiple of `listen.every` avoids the wait."
        )
    longest_s = max(duration.pass_s + duration.wait_s, duration.reading_s)
    if deadline_s is not None and longest_s > deadline_s:
        notes.append(f"The deadline of {deadline_s:g} s will cut some queries short.")
    return tuple(notes)


def _most_readings(plan: Plan, stop: int) -> int:
    node = plan.nodes[plan.tour[stop]]
    if not isinstance(plan.rules, StatedRules):
        return min(_TYPICAL_MOST_READINGS, node.max_readings)
    limits = [
        rule.limit if isinstance(rule, BandRule) else len(rule.steps)
        for rule in plan.rules.stops[stop].rules
    ]
    return min(max(limits, default=0), node.max_readings)
