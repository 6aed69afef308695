"""A comparison on stated priors, as tables, JSON and a chart."""

import math
from collections.abc import Iterator
from pathlib import Path

from planner.baselines.comparison import Comparison, scaled
from planner.baselines.scores import Need, Score
from planner.network import Network
from runtime.spec import Budget
from sensorplan.charts import Curve, save_chart
from sensorplan.terminal import say, say_table

# A lead of fewer standard errors than this may be chance.
SIGNIFICANT = 2.0


def comparison_fields(
    network: Network, comparison: Comparison, regret: float | None
) -> dict[str, object]:
    fields: dict[str, object] = {
        "network": network.name,
        "question": network.question.in_words(),
        "runs": comparison.runs,
        "vary": comparison.vary,
        "extremes": comparison.extremes,
        "budgets": comparison.rungs,
        "to_match_best": list(_to_match(comparison).values()),
        "notes": comparison.notes,
    }
    if regret is not None:
        needs = comparison.needs(regret)
        budget = _budget_for(comparison, needs["best"])
        fields["wanted"] = {"regret": regret, "budget": budget, "needs": list(needs.values())}
    return fields


def say_comparison(network: Network, comparison: Comparison, regret: float | None) -> None:
    say(f"{network.name}: {network.question.in_words()}")
    say(f"{comparison.runs:,} queries on the same draws; ± is one standard error.")
    say()
    say(f"At the stated budget ({_limits(comparison.stated.budget)}):")
    _say_stated(network, comparison)
    if len(comparison.rungs) > 1:
        say()
        say(f"{_measure(network).capitalize()} by multiple of {_varied(comparison)}:")
        _say_range(comparison)
    say()
    say("Settings at the stated budget, tuned on other draws:")
    for score in comparison.stated.scores:
        say(f"  {score.method}: {score.setting}")
    say()
    for line in (*_wins(comparison), *comparison.notes):
        say(line)
    if regret is not None:
        say()
        _say_wanted(comparison, regret)


def plot_comparison(network: Network, comparison: Comparison, path: Path) -> None:
    curves = [
        Curve(name, [m for m, _ in c], [_value(s) for _, s in c], [s.error for _, s in c])
        for name, c in reversed(comparison.curves().items())
    ]
    unit = f" ({network.question.unit})" if network.question.unit else ""
    title = f"{network.name}: {network.question.in_words()}"
    across = f"Multiple of {_varied(comparison)}"
    save_chart(
        path, title, across, _measure(network).capitalize() + unit, curves, log_x=True, marks=[1]
    )


def _say_stated(network: Network, comparison: Comparison) -> None:
    scores = (*comparison.extremes, *comparison.stated.scores)
    columns = {
        "method": [score.method for score in scores],
        _measure(network): [_with_error(score) for score in scores],
        "worst": [f"{score.worst:.3g}" for score in scores],
        "sensing": [f"{score.sensing:.4g}" for score in scores],
    }
    if any(score.travel for score in scores):
        columns["travel"] = [f"{score.travel:.5g}" for score in scores]
    if network.question.alarm is not None:
        columns["missed alarms"] = [_percent(score.missed_alarms) for score in scores]
        columns["false alarms"] = [_percent(score.false_alarms) for score in scores]
    if needs := _to_match(comparison):
        columns["budget to match best"] = [_multiple(needs.get(score.method)) for score in scores]
    say_table(list(columns), zip(*columns.values(), strict=True))


def _say_range(comparison: Comparison) -> None:
    rows = []
    for method, curve in comparison.curves().items():
        cells = {multiple: _with_error(score) for multiple, score in curve}
        rows.append([method, *(cells.get(rung.multiple, "") for rung in comparison.rungs)])
    say_table(["method", *(f"{rung.multiple:g}×" for rung in comparison.rungs)], rows)


def _wins(comparison: Comparison) -> Iterator[str]:
    """Say where another method beats our plan on the same draws, beyond chance."""
    wins = {
        method: [
            f"{m:g}× (by {-s.behind:.3g} ± {s.behind_error:.2g})" for m, s in curve if _leads(s)
        ]
        for method, curve in comparison.curves().items()
    }
    for method, places in wins.items():
        if places:
            yield f"{method[0].upper()}{method[1:]} beats best at {', '.join(places)}."
    if not any(wins.values()):
        yield "No other method beats best, beyond chance, at any of these budgets."


def _say_wanted(comparison: Comparison, regret: float) -> None:
    needs, unasked = comparison.needs(regret), comparison.extremes[0].regret or 0.0
    ours = needs["best"]
    if unasked <= regret:
        say(f"A regret of {regret:g} needs no query: the priors alone give {unasked:.3g}.")
        return
    if budget := _budget_for(comparison, ours):
        say(f"A regret of {regret:g} needs {ours.relation} this budget: {_limits(budget)}.")
    else:
        least = min(_value(rung.scores[-1]) for rung in comparison.rungs)
        say(
            f"A regret of {regret:g} is out of reach: up to {ours.multiple:g}× of"
            f" {_varied(comparison)}, the least was {least:.3g}."
        )
    rows = (
        [need.method, _multiple(need), "" if need.relation == "more than" else f"{need.spent:.4g}"]
        for need in needs.values()
    )
    say_table(["method", "budget needed", "spent a query"], rows)


def _to_match(comparison: Comparison) -> dict[str, Need]:
    regret = comparison.stated.scores[-1].regret
    if regret is None or len(comparison.rungs) == 1:
        return {}
    return {name: need for name, need in comparison.needs(regret).items() if name != "best"}


def _budget_for(comparison: Comparison, need: Need) -> Budget | None:
    if need.relation == "more than":
        return None
    return scaled(comparison.stated.budget, need.multiple, comparison.vary)


def _leads(score: Score) -> bool:
    return score.behind < -SIGNIFICANT * score.behind_error - 1e-9 * abs(_value(score))


def _value(score: Score) -> float:
    return score.regret or score.collected or 0.0


def _with_error(score: Score) -> str:
    """Give two digits of the error, and the value to the same place."""
    if score.error < 1e-9:
        return f"{_value(score):.4g}"
    places = max(0, 1 - math.floor(math.log10(score.error)))
    return f"{_value(score):.{places}f} ± {score.error:.{places}f}"


def _measure(network: Network) -> str:
    return "sum collected" if network.question.objective == "collect" else "regret"


def _varied(comparison: Comparison) -> str:
    return "the budget" if comparison.vary == "all" else f"the {comparison.vary} budget"


def _limits(budget: Budget) -> str:
    limits = ((name, getattr(budget, name)) for name in ("sensing", "travel", "total", "average"))
    return ", ".join(f"{name} {limit:.4g}" for name, limit in limits if limit is not None) or "none"


def _multiple(need: Need | None) -> str:
    if need is None:
        return ""
    sign = {"about": "", "at most": "<= ", "more than": "> "}[need.relation]
    return f"{sign}{need.multiple:.3g}×"


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
