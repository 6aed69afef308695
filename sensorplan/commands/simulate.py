"""`sensorplan simulate`"""

from pathlib import Path
from typing import Annotated

import typer

from runtime.errors import InputError, OperationError
from sensorplan.commands.options import AsJson, PlanFile, Seed

MAX_RUNS = 10_000_000


def simulate(
    plan_file: PlanFile,
    network_file: Annotated[
        Path | None, typer.Option("--network", help="Take faults and links from this network.yaml.")
    ] = None,
    readings: Annotated[
        Path | None, typer.Option(help="Replay this log instead of drawing values.")
    ] = None,
    runs: Annotated[
        int | None,
        typer.Option(min=1, max=MAX_RUNS, help="How many queries: 1000, or every row of a log."),
    ] = None,
    seed: Seed = 0,
    max_regret: Annotated[
        float | None, typer.Option(help="Fail if the mean regret is above this.")
    ] = None,
    max_energy: Annotated[
        float | None, typer.Option(help="Fail if the mean energy of a query is above this.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run a plan on emulated nodes, and set its regret and energy beside polling every node."""
    from runtime.plan import load_plan
    from sensorplan.signals import DEFAULT_RUNS, drawn_world, replayed_world
    from sensorplan.simulating import run_trial, say_trial
    from sensorplan.terminal import progress, say_json, warn

    for flag, limit in (("--max-regret", max_regret), ("--max-energy", max_energy)):
        if limit is not None and not limit >= 0:
            raise InputError(f"{flag} must be a number of zero or more")
    plan, network = load_plan(plan_file), None
    if network_file:
        from sensorplan.network.loading import load_network

        network = load_network(network_file)
        listed = {node.id for node in network.nodes}
        if missing := [node.id for node in plan.nodes if node.id not in listed]:
            raise InputError(f"{network_file} lacks the plan's node {missing[0]!r}; plan again")
    if readings:
        from sensorplan.network.history import read_history

        history = read_history(readings, network)
        for note in history.notes:
            warn(f"note: {note}")
        world = replayed_world(plan, history, runs, seed, f"replaying {readings}")
    elif network and network.history and not all(node.prior for node in plan.nodes):
        source = "replaying the history, which flatters a plan that was fitted to it"
        world = replayed_world(plan, network.history, runs, seed, source)
    else:
        world = drawn_world(plan, runs or DEFAULT_RUNS, seed)
    for note in world.notes:
        warn(f"note: {note}")
    with progress():
        trial = run_trial(plan, world, seed, network.emulation if network else None, network)
    if as_json:
        say_json(trial.fields())
    else:
        say_trial(trial)
    result, faults = trial.simulation, []
    if max_regret is not None and result.regret > max_regret:
        faults.append(f"the regret, {result.regret:.4g}, is above --max-regret {max_regret:g}")
    if max_energy is not None and result.spent > max_energy:
        faults.append(f"the energy, {result.spent:.4g}, is above --max-energy {max_energy:g}")
    if result.overruns:
        faults.append(f"{result.overruns} queries overran a budget")
    if faults:
        raise OperationError("; ".join(faults))
