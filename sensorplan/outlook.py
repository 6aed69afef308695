"""A plan's forecast, in words and as JSON fields."""

import math

from runtime.plan import Plan
from runtime.planfile import digest
from sensorplan.terminal import say

_SHOWN_STOPS = 12


def outlook_fields(plan: Plan) -> dict[str, object]:
    forecast = plan.forecast
    return {
        "network": plan.name,
        "question": plan.question.in_words(),
        "method": plan.method,
        "hash": digest(plan),
        "order": plan.order,
        "expected": forecast.expected,
        "error": forecast.error,
        "bound": forecast.bound,
        "regret": forecast.regret,
        "least_regret": _least_regret(plan),
        "spent": forecast.spent,
        "sensing": forecast.sensing,
        "travel": forecast.travel,
        "notes": forecast.notes,
    }


def say_outlook(plan: Plan) -> None:
    forecast, question = plan.forecast, plan.question
    unit = f" {question.unit}" if question.unit else ""
    error = f" ± {forecast.error:.1g}" if forecast.error else ""
    say(f"{plan.name}: {question.in_words()}")
    say(f"Order:   {_order(plan)}")
    if question.objective == "collect":
        finds = "as the sum of its readings"
    else:
        finds = "at the node named" if question.top == 1 else "as the mean of the nodes named"
    say(f"Finds:   {_expected(plan)}{error}{unit} on average, {finds}")
    if forecast.regret is not None:
        least = _least_regret(plan)
        floor = f"; no policy can have less than {least:.3g}" if least else ""
        say(f"Regret:  {forecast.regret:.3g}{error}{unit} against knowing every value{floor}")
    say(f"Spends:  {_spending(plan)}")
    for note in forecast.notes:
        say(note)


def _least_regret(plan: Plan) -> float | None:
    ideal, bound = plan.forecast.ideal, plan.bound
    if ideal is None or bound is None:
        return None
    return max(0.0, plan.question.sign * (ideal - bound))


def _expected(plan: Plan) -> str:
    """Give five digits, or more where readings such as pressures differ only after those."""
    expected, regret = plan.expected, plan.forecast.regret
    digits = math.ceil(math.log10(abs(expected / regret))) + 1 if expected and regret else 0
    return f"{expected:.{digits if 6 < digits <= 12 else 5}g}"


def _order(plan: Plan) -> str:
    order = plan.order
    if not order:
        return "no visits, since none that the budget allows could change the answer"
    shown = ", ".join(order[:_SHOWN_STOPS]) + (", ..." if len(order) > _SHOWN_STOPS else "")
    return f"{shown} ({len(order):,} of {len(plan.nodes):,} nodes)"


def _spending(plan: Plan) -> str:
    forecast, budget = plan.forecast, plan.budget
    spent = f"{forecast.spent:.4g}"
    if forecast.travel:
        split = f"{forecast.sensing:.4g} on sensing and {forecast.travel:.4g} on travel"
        # Two budgets of their own may be in different units, such as joules and metres.
        apart = budget.total is None and budget.average is None
        spent = split if apart else f"{spent} ({split})"
    names = ("sensing", "travel", "total", "average")
    limits = [f"{name} {limit:g}" for name in names if (limit := getattr(budget, name)) is not None]
    within = f"; budget: {', '.join(limits)}" if limits else ""
    return f"{spent} a query on average{within}"
