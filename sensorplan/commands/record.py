"""`sensorplan record`: log MQTT devices' readings as a history."""

from pathlib import Path
from typing import Annotated

import typer

from sensorplan.commands.options import AsJson, NetworkFile
from sensorplan.commands.station_options import seconds


def record(
    network_file: NetworkFile,
    broker: Annotated[
        str, typer.Option("--broker", "--link", metavar="URL", help="The devices' broker.")
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The CSV to add to. [default: the network's history]"),
    ] = None,
    duration: Annotated[
        str | None, typer.Option("--for", metavar="TIME", help="Stop after this long, as in 14d.")
    ] = None,
    every: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help="Ask a device that has been quiet this long. [default: schedule.every, or 5m]",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Add the readings of a network's MQTT devices to a history file, until stopped."""
    from sensorplan.recording import record_devices

    duration_s = seconds("--for", duration) if duration else None
    every_s = seconds("--every", every) if every else None
    record_devices(network_file, broker, output, duration_s, every_s, as_json)
