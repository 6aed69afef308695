"""`sensorplan regret`: the monitor's policies against the oracle, on known rates."""

from pathlib import Path
from typing import Annotated

import typer

from runtime.errors import InputError
from sensorplan.commands.options import AsJson, Seed

PER_NODE = "one number, or one for each node"


def regret(
    rates: Annotated[
        str | None,
        typer.Option(
            help="Each node's true rate, as in 0.5,0.4x9 (0.4 nine times). "
            "[default: the paper's Table 1]"
        ),
    ] = None,
    budget: Annotated[
        str | None,
        typer.Option(help=f"Charges held: {PER_NODE}. [default: plenty, or 0 with --recharge]"),
    ] = None,
    recharge: Annotated[
        str | None, typer.Option(help=f"Charges gained each slot, such as 1/6: {PER_NODE}.")
    ] = None,
    charge: Annotated[
        str | None, typer.Option(help="What drains a node: sample or event. [default: sample]")
    ] = None,
    horizon: Annotated[
        int | None, typer.Option(help="Slots in a run. [default: 28000; Figures 5 to 8: 1000000]")
    ] = None,
    noise: Annotated[
        float | None, typer.Option(help="Make rewards Gaussian, with this standard deviation.")
    ] = None,
    policy: Annotated[
        list[str] | None,
        typer.Option(
            help="best, best-anytime (not told the horizon), b-kl-ucb, b-ucb1, balance-bwk or "
            "pd-bwk. Repeat for several. [default: all]"
        ),
    ] = None,
    runs: Annotated[int, typer.Option(help="Runs of each policy.")] = 100,
    seed: Seed = 0,
    csv: Annotated[Path | None, typer.Option(help="Write regret over time to this file.")] = None,
    chart: Annotated[Path | None, typer.Option(help="Draw it in this .svg or .png.")] = None,
    figures: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Redraw the paper's Figures 3 to 8 into this folder."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Measure how much reward each monitoring policy loses by having to learn the rates."""
    from sensorplan.monitoring import regrets

    names = [name.strip() for given in policy or () for name in given.split(",")]
    if figures is None:
        setting = regrets.read_setting(rates, budget, recharge, charge, horizon, noise)
        regrets.run_experiment(setting, names, runs, seed, csv, chart, as_json)
    elif any(given is not None for given in (rates, budget, recharge, charge, noise, csv, chart)):
        raise InputError(
            "--figures uses the paper's settings and names its own files: "
            "it takes only --policy, --runs, --horizon, --seed and --json"
        )
    else:
        regrets.redraw_figures(figures, names, runs, seed, horizon, as_json)
