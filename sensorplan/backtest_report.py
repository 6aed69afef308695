"""`compare` for a network with history: the backtest as a table, JSON or a chart."""

import math
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from zoneinfo import ZoneInfo

import msgspec

from planner.fitted.backtest import MULTIPLES, Backtest, Row, Score, backtest
from planner.network import Network
from sensorplan.charts import Curve, save_chart
from sensorplan.terminal import progress, say, say_json, say_table

SEARCH_MULTIPLES = (0.25, 0.5, 1.0, 2.0, 4.0)
METHODS = {"plan": "our plan", "shortlist": "shortlist", "last_winners": "last winners"}


def show_backtest(
    network: Network,
    *,
    seed: int,
    as_json: bool,
    plot: Path | None = None,
    regret: float | None = None,
    multiples: Sequence[float] = (),
) -> None:
    with progress():
        tried = sorted(set(multiples or (SEARCH_MULTIPLES if regret else MULTIPLES)))
        result = backtest(network, tried, seed)
    needed = {name: _energy_for(result.rows, name, regret) for name in METHODS} if regret else {}
    if as_json:
        fields = msgspec.to_builtins(result)
        say_json({"question": network.question.in_words(), **fields, "needed": needed or None})
    else:
        _say_backtest(network, result)
        for name, energy in needed.items():
            amount = "more than was tried" if energy is None else f"about {energy:.3g} a query"
            say(f"For a mean regret of {regret:g}, {METHODS[name]} needs {amount}.")
    if plot:
        curves = [
            Curve(label, [s.spent for s in scores], [s.regret for s in scores])
            for name, label in METHODS.items()
            for scores in [_scores(result.rows, name)]
        ]
        save_chart(plot, network.question.in_words(), "energy per query", "mean regret", curves)


def _scores(rows: Sequence[Row], method: str) -> list[Score]:
    return [getattr(row, method) for row in rows]


def _energy_for(rows: Sequence[Row], method: str, regret: float) -> float | None:
    scores = _scores(rows, method)
    if scores and scores[0].regret <= regret:
        return scores[0].spent
    for short, enough in pairwise(scores):
        if enough.regret <= regret:
            share = (short.regret - regret) / (short.regret - enough.regret)
            return short.spent + share * (enough.spent - short.spent)
    return None


def _say_backtest(network: Network, result: Backtest) -> None:
    assert network.history
    zone = ZoneInfo(network.history.timezone)
    start, end = (datetime.fromtimestamp(at_s, zone) for at_s in (result.start_s, result.end_s))
    say(network.question.in_words())
    say(
        f"Fitted on {result.fitted_rows:,} rows of the history, and tried on {result.queries:,}"
        f" later ones, from {start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M}."
    )
    headings = ["budget", "method", "energy", "regret", "worst"]
    if result.alarm_queries is not None:
        say(f"Some node was past the alarm level in {result.alarm_queries:,} of them.")
        headings += ["missed alarms", "false alarms"]
    if result.polling.first_death:
        headings.append("first battery (days)")
    lines = [
        [f"{row.multiple:g}×" if name == "plan" else "", label, *_cells(getattr(row, name))]
        for row in result.rows
        for name, label in METHODS.items()
    ]
    say()
    say_table(headings, [*lines, ["", "poll every node", *_cells(result.polling)]])
    for row in result.rows:
        say("\n" + "\n  ".join(_findings(row)))


def _cells(score: Score) -> list[str]:
    cells = [f"{value:.4g}" for value in (score.spent, score.regret, score.worst_regret)]
    if score.missed_alarms is not None:
        cells += [str(score.missed_alarms), str(score.false_alarms)]
    if death := score.first_death:
        cells.append(f"{math.inf if death.days is None else death.days:,.0f}")
    return cells


def _findings(row: Row) -> list[str]:
    ours, theirs = row.plan, min(row.shortlist, row.last_winners, key=lambda score: score.regret)
    verdict = "the plan is level with the better simple rule"
    if ours.regret < theirs.regret:
        verdict = "the plan is ahead of both simple rules"
    elif ours.regret > theirs.regret:
        verdict = "a simple rule has less regret than the plan"
        verdict += ", and spends more" if theirs.spent > 1.05 * ours.spent else ""
    findings = [f"At {row.multiple:g}× the budget, {verdict}."]
    if row.saving:
        findings.append(f"For the same regret, the better rule needs {row.saving:.2f}× the energy.")
    if ours.coverage is not None:
        findings.append(f"The plan's 90% intervals held {ours.coverage:.0%} of the unread values.")
    if missed := ours.missed_alarms:
        doubted = missed - (ours.unwarned or 0)
        alarms = "the alarm" if missed == 1 else f"{doubted or 'any'} of the {missed:,} alarms"
        findings.append(
            f"It {'reported' if doubted else 'did not report'} doubt on {alarms} it missed."
        )
    return findings
