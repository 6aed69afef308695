"""Wrapping a tour and its rules into a plan with a true forecast."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from msgspec.structs import replace

from planner.stated.arms import digits_for
from planner.stated.chains import Chain, Floats
from planner.stated.forecast import evaluate, exact_model, simulate
from planner.stated.problem import Problem
from runtime.plan import Forecast, Plan
from runtime.stated.rules import StatedRules

# Spending may run ahead of `budget.average` by this many queries' worth, and never more.
OVERDRAFT = 10


def assemble(
    problem: Problem,
    method: Literal["best", "paper"],
    tour: list[int],
    rules: StatedRules,
    chain: Callable[[int], Chain],
    levels: Floats,
    ideal: float | None,
) -> Plan:
    """`ideal` is a level of this problem. The forecast comes back in the readings' unit."""
    network, scale, costs = problem.network, problem.scale, problem.costs
    average = 0.0 if problem.is_rationed else network.budget.average or 0.0
    dearest = max((chain(node).paid.max() + costs.solo[node] for node in tour), default=0.0)
    plan = Plan(
        name=network.name,
        method=method,
        tour=tuple(tour),
        digits=digits_for([network.nodes[node] for node in tour], scale),
        rules=rules,
        forecast=Forecast(0.0, 0.0, 0.0),
        question=network.question,
        budget=network.budget,
        schedule=network.schedule,
        timezone=network.schedule.timezone if network.schedule else "UTC",
        overdraft=average and max(OVERDRAFT * average, float(dearest)),
        unreachable=tuple(np.flatnonzero(problem.depths == 0).tolist()),
        **costs.for_plan(tour),
    )
    model = exact_model(problem, tour, chain, levels)
    forecast = evaluate(model, tour, rules) if model else simulate(problem, plan, ideal)
    forecast = replace(
        forecast,
        expected=scale.value(forecast.expected),
        error=float(f"{scale.scale * forecast.error:.3g}"),
        ideal=None if ideal is None else scale.value(ideal),
        sensing=float(forecast.sensing),
        visits=tuple(float(f"{chance:.2g}") for chance in forecast.visits),
        energy=tuple(float(f"{energy:.2g}") for energy in forecast.energy),
        notes=costs.notes,
    )
    return replace(plan, forecast=forecast)
