"""`sensorplan monitor`: catch events on the nodes' batteries."""

from pathlib import Path
from typing import Annotated

import typer

from sensorplan.commands.options import DEFAULT_KEY_FILE, AsJson, KeyFile, NetworkFile, Seed
from sensorplan.commands.station_options import BrokerUrl, seconds


def monitor(
    network_file: NetworkFile,
    link: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="mqtt://HOST, mqtts://HOST or serial:PORT. [default: the emulator]"
        ),
    ] = None,
    broker: BrokerUrl = None,
    state: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="The journal's folder. [default: on a link, NETWORK.monitor]"
        ),
    ] = None,
    key_file: KeyFile = DEFAULT_KEY_FILE,
    every: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="The length of a slot. [default: schedule.every]"),
    ] = None,
    slots: Annotated[
        int | None,
        typer.Option(min=0, help="Stop after this many slots. [default: on a link, never]"),
    ] = None,
    policy: Annotated[
        str, typer.Option(help="best, b-kl-ucb, b-ucb1, balance-bwk or pd-bwk.")
    ] = "best",
    charge: Annotated[str, typer.Option(help="What drains a node: sample or event.")] = "sample",
    horizon: Annotated[
        int | None,
        typer.Option(help="Slots in the whole campaign. [default: from budget.lifetime, if set]"),
    ] = None,
    new_battery: Annotated[
        list[str] | None, typer.Option(metavar="NODE", help="This node's battery is full again.")
    ] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Sample one node a slot, learning where readings pass query.alarm."""
    from sensorplan.monitoring.running import Request, run_monitor

    every_s = seconds("--every", every) if every else None
    batteries = tuple(new_battery or ())
    request = Request(broker, state, every_s, slots, policy, charge, horizon, batteries, seed)
    run_monitor(network_file, link, key_file, request, as_json)
