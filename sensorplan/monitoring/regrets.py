"""The monitor's experiments for users: settings from text, and results as tables and charts."""

import re
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

from planner.bandits.bounds import Bounds, bounds
from planner.bandits.experiment import CONTENDERS, measure
from planner.bandits.figures import LONG_SLOTS, POINTS, Figure, Point, over_time, paper_figures
from planner.bandits.setting import TABLE_1, TABLE_1_SLOTS, Setting, check_horizon
from runtime.errors import InputError
from runtime.spec import MAX_NODES
from sensorplan.charts import CHART_SUFFIXES, Curve, check_chart_name, save_chart, save_csv
from sensorplan.outputs import check_output
from sensorplan.terminal import progress, say, say_json, say_table

QUESTION = "How much reward does each policy lose against an oracle that knows the rates?"
_NUMBER = r"[+-]?(?:\d{1,30}\.?\d{0,30}|\.\d{1,30})(?:e[+-]?\d\d?)?"
_ITEM = re.compile(rf"({_NUMBER})(?:/({_NUMBER}))?(?:[x×*](\d{{1,9}}))?", re.IGNORECASE)


def read_setting(
    rates: str | None,
    budget: str | None,
    recharge: str | None,
    charge: str | None,
    horizon: int | None,
    noise: float | None,
) -> Setting:
    means = TABLE_1 if rates is None else _numbers("--rates", rates)
    slots = TABLE_1_SLOTS if horizon is None else horizon
    if budget is None:
        budget = str(max(0, slots)) if recharge is None else "0"
    budgets, recharges = (
        amounts * len(means) if len(amounts) == 1 else amounts
        for amounts in (_numbers("--budget", budget), _numbers("--recharge", recharge or "0"))
    )
    return Setting(means, budgets, recharges, slots, charge or "sample", noise or 0.0)


def run_experiment(
    setting: Setting,
    names: Sequence[str],
    runs: int,
    seed: int,
    csv: Path | None,
    chart: Path | None,
    as_json: bool,
) -> None:
    if chart:
        check_chart_name(chart)
    if csv:
        check_output(csv, (".csv",), chart)
    names = names or [name for name in CONTENDERS if not (setting.noise and "bwk" in name)]
    with progress():
        points = over_time(setting, measure(setting, names, runs, seed, POINTS))
    title = f"{len(setting.rates):,} nodes, {setting.horizon:,} slots, charge per {setting.charge}"
    figure = Figure("regret", title, "slots", runs, points)
    if csv:
        _save_points(csv, figure)
    if chart:
        _draw(chart, figure)

    limits = bounds(setting)
    last = [point for point in points if point.x == setting.horizon]
    if as_json:
        policies = {p.policy: {"regret": p.regret, "error": p.error, "tail": p.tail} for p in last}
        facts = {"nodes": len(setting.rates), "horizon": setting.horizon, "charge": setting.charge}
        say_json(
            {"question": QUESTION, **facts, "runs": runs, "bounds": limits, "policies": policies}
        )
        return
    say(f"{QUESTION}\n{title}, {runs:,} runs\n")
    say_table(
        ["Policy", "Regret", "Standard error", "99.5th percentile"],
        ([p.policy, f"{p.regret:,.1f}", f"{p.error:,.1f}", f"{p.tail:,.1f}"] for p in last),
    )
    _say_bounds(setting, limits)


def redraw_figures(
    folder: Path, names: Sequence[str], runs: int, seed: int, horizon: int | None, as_json: bool
) -> None:
    long_slots = LONG_SLOTS if horizon is None else horizon
    check_horizon(long_slots)
    if folder.is_file():
        raise InputError(f"--figures {folder} is a file; name a folder")
    folder.mkdir(parents=True, exist_ok=True)
    made = []
    with progress():
        for figure in paper_figures(names or CONTENDERS, runs, seed, long_slots):
            table, *charts = (folder / f"{figure.name}{end}" for end in (".csv", *CHART_SUFFIXES))
            _save_points(table, figure)
            for chart in charts:
                _draw(chart, figure)
            made.append((figure, [str(path) for path in (table, *charts)]))
    if as_json:
        listed = [{"title": fig.title, "runs": fig.runs, "files": files} for fig, files in made]
        say_json({"question": QUESTION, "figures": listed})
        return
    say(QUESTION)
    for figure, files in made:
        say(f"{figure.title}, {figure.runs:,} runs: {', '.join(files)}")


def _numbers(option: str, text: str) -> tuple[Fraction, ...]:
    if re.search(r"\d,0\d", text):
        raise InputError(
            f"{option} {text}: a comma parts the nodes; write 1000 or 0.05 without one"
        )
    numbers: list[Fraction] = []
    for item in text.strip("[]() ").replace(",", " ").split():
        match = _ITEM.fullmatch(item)
        if not match or not (divisor := Fraction(match[2] or 1)):
            raise InputError(f"{option}: {item!r} is not a number such as 0.4, 1/6 or 0.4x9")
        times = int(match[3] or 1)
        if len(numbers) + times > MAX_NODES:
            raise InputError(f"{option}: the limit is {MAX_NODES:,} nodes")
        numbers += [Fraction(match[1]) / divisor] * times
    return tuple(numbers)


def _say_bounds(setting: Setting, limits: Bounds) -> None:
    low, high = ("4.1", "5.2") if setting.charge == "sample" else ("4.2", "5.3")
    if limits.k_star is None:
        say("\nThe budgets run out before the horizon, so there is no k*.")
    else:
        say(f"\nk* = {limits.k_star}: the oracle goes that far down the ranking.")
        say(f"Lower bound (Theorem {low}; asymptotic, so a run may beat it): {limits.lower:,.1f}")
        say(f"Leading term for B-KL-UCB (Theorem {high}): {limits.upper:,.1f}")
        if any(setting.recharges):
            say("Those two are proven for fixed budgets, and are given for the same totals.")
    say(f"Leading term for B-KL-UCB under any budgets (Theorem 5.1): {limits.upper_general:,.1f}")


def _save_points(path: Path, figure: Figure) -> None:
    save_csv(path, [figure.axis if name == "x" else name for name in Point._fields], figure.points)


def _draw(path: Path, figure: Figure) -> None:
    curves = []
    for name in dict.fromkeys(point.policy for point in figure.points):
        own = [point for point in figure.points if point.policy == name]
        x = [point.x for point in own]
        curves.append(Curve(name, x, [p.regret for p in own], [2 * p.error for p in own]))
    curves.append(Curve("asymptotic\nlower bound", x, [p.lower_bound for p in own], reference=True))
    across = "Budget of each node" if figure.axis == "budget" else "Slots"
    up = f"Regret (mean of {figure.runs:,} runs ± 2 standard errors)"
    save_chart(path, figure.title, across, up, curves, log_x=True, marks=figure.changes)
