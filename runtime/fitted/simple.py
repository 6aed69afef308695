"""The simple rules that a plan follows where they beat its model on the history."""

from typing import Literal

import numpy as np

from runtime.fitted.knowledge import Knowledge
from runtime.fitted.rules import Floats


def preference(rule: Literal["shortlist", "winners"], known: Knowledge) -> Floats:
    """Return a worth above 1 for each stop, the higher the sooner the rule wants it.

    Both start with the last query's winners: `shortlist` goes on down the tour, and `winners`
    keeps the better half of what it read and takes the rest in rotation.
    """
    plan = known.plan
    last = known.memory.rounds[-1].readings if known.memory.rounds else {}
    ranked = sorted(last, key=lambda name: -known.sign * last[name])
    top = plan.question.top
    kept = set(ranked[: top if rule == "shortlist" else max(top, len(ranked) // 2)])
    worth: Floats = 2 - np.arange(len(plan.tour)) / max(1, len(plan.tour))
    if rule == "winners":
        worth += known.waited()[list(plan.tour)] if last else 0.0
    worth[[name in kept for name in plan.order]] += 1e12
    return worth
