"""`sensorplan deploy`: install a plan on a station, or go back to the one before."""

from pathlib import Path
from typing import Annotated

import typer

from runtime.errors import InputError, OperationError
from sensorplan.commands.options import DEFAULT_KEY_FILE, AsJson, KeyFile
from sensorplan.commands.station_options import DEFAULT_PLACE, DEFAULT_WAIT, Place, StationId, Wait


def deploy(
    plan_file: Annotated[
        Path | None, typer.Argument(metavar="[PLAN]", help="A plan, as .json or .bin.")
    ] = None,
    place: Place = DEFAULT_PLACE,
    rollback: Annotated[bool, typer.Option("--rollback", help="Go back one plan.")] = False,
    key_file: KeyFile = DEFAULT_KEY_FILE,
    station: StationId = "",
    wait: Wait = DEFAULT_WAIT,
    as_json: AsJson = False,
) -> None:
    """Install a plan on a running station, which switches to it between two queries."""
    from runtime.plan import load_plan
    from runtime.planfile import digest, to_bytes
    from runtime.service.orders import Deploy, Rollback
    from sensorplan.operating import send_order
    from sensorplan.terminal import say, say_json

    if rollback == (plan_file is not None):
        raise InputError("name either a plan to deploy, or --rollback")
    plan = load_plan(plan_file) if plan_file else None
    change = Deploy(to_bytes(plan)) if plan else Rollback()
    receipt = send_order(change, place, key_file, station, wait)
    if plan and receipt["plan"] != digest(plan):
        raise OperationError(
            "the station gives the plan another hash; install the same sensorplan on both machines"
        )
    if as_json:
        return say_json(receipt)
    running, replaced = receipt["plan"], receipt["replaced"]
    verb = "already runs" if running == replaced else "is back on" if rollback else "now runs"
    before = f", in place of {replaced[:12]}" if replaced not in (None, running) else ""
    say(f"Station {receipt['station']} {verb} plan {running[:12]}{before}.")
    say(f"{receipt['network']}: {receipt['question']}")
    if not receipt["scheduled"]:
        say("The plan has no `schedule`, so the station queries only on `sensorplan ask`.")
    return None
