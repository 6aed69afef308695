"""`sensorplan compare`"""

import math
import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from runtime.errors import InputError
from sensorplan.commands.options import AsJson, NetworkFile, Seed

MOST_BUDGETS = 16


class Vary(StrEnum):
    all = "all"
    sensing = "sensing"
    travel = "travel"


def compare(
    network_file: NetworkFile,
    regret: Annotated[
        float | None, typer.Option(help="Find the budget that this mean regret needs.")
    ] = None,
    budgets: Annotated[
        str | None,
        typer.Option(
            metavar="LIST", help="Multiples of the budget to try.  [default: 0.25,0.5,1,2,4]"
        ),
    ] = None,
    vary: Annotated[Vary, typer.Option(help="Which budgets the multiples apply to.")] = Vary.all,
    runs: Annotated[
        int | None,
        typer.Option(min=16, max=100_000, help="Queries for each method and budget."),
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw a chart, as .svg or .png.")] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Score our plan beside the baselines; with history, as a backtest."""
    from sensorplan.charts import check_chart_name
    from sensorplan.network.loading import load_network
    from sensorplan.terminal import progress, say_json, warn

    multiples = _multiples(budgets)
    if regret is not None and not 0 < regret < math.inf:
        raise InputError(f"--regret {regret:g}: give a number above 0, in the readings' unit")
    if plot:
        check_chart_name(plot)
    network = load_network(network_file)
    for note in network.notes:
        warn(f"note: {note}")
    if any(node.prior is None for node in network.nodes):
        from sensorplan.backtest_report import show_backtest

        if runs or vary != Vary.all:
            raise InputError(
                "--vary and --runs are for stated priors. This network is fitted to"
                " history, so it gets a backtest on that history: leave them out"
            )
        show_backtest(
            network, seed=seed, as_json=as_json, plot=plot, regret=regret, multiples=multiples
        )
        return

    from planner.baselines import comparison
    from sensorplan.comparison_report import comparison_fields, plot_comparison, say_comparison

    multiples, parallel = multiples or comparison.MULTIPLES, (os.cpu_count() or 1) > 1
    with progress():
        result = comparison.compare(network, multiples, vary.value, regret, runs, seed, parallel)
    if as_json:
        say_json(comparison_fields(network, result, regret))
    else:
        say_comparison(network, result, regret)
    if plot:
        plot_comparison(network, result, plot)


def _multiples(text: str | None) -> tuple[float, ...]:
    if text is None:
        return ()
    try:
        multiples = tuple(float(part.strip().rstrip("xX×")) for part in text.split(","))
    except ValueError:
        multiples = ()
    if not (0 < len(multiples) <= MOST_BUDGETS and all(1e-3 <= m <= 1e3 for m in multiples)):
        raise InputError(
            f"--budgets {text!r}: list up to {MOST_BUDGETS} multiples of the stated budget, each"
            " from 0.001 to 1000, as in 0.5,1,2"
        )
    return multiples
