"""`sensorplan plan`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from runtime.errors import InputError
from sensorplan.commands.options import AsJson, NetworkFile, Seed
from sensorplan.outputs import check_output

SUFFIXES = (".json", ".bin")


class Method(StrEnum):
    best = "best"
    paper = "paper"


def plan(
    network_file: NetworkFile,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="Readable .json, or compact .bin.")
    ] = Path("plan.json"),
    method: Annotated[
        Method, typer.Option(help="`paper` is Guha and Munagala's policy, as published.")
    ] = Method.best,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Write a plan, and print what it will find and spend."""
    from planner.planning import plan as make_plan
    from sensorplan.network.loading import load_network
    from sensorplan.outlook import outlook_fields, say_outlook
    from sensorplan.terminal import progress, say, say_json, warn

    if output.suffix.lower() not in SUFFIXES:
        raise InputError(f"--output {output}: the name must end in .json or .bin")
    check_output(output, SUFFIXES, network_file)
    network = load_network(network_file)
    for note in network.notes:
        warn(f"note: {note}")
    with progress():
        made = make_plan(network, method.value, seed)
    made.save(output)
    if as_json:
        say_json({**outlook_fields(made), "file": str(output)})
    else:
        say_outlook(made)
        say(f"Wrote {output} ({output.stat().st_size:,} bytes).")
