"""Options of the commands that run on a real link, or talk to a station."""

from pathlib import Path
from typing import Annotated

import typer

from runtime.errors import InputError
from sensorplan.durations import parse_duration

DEFAULT_STATE = Path("state")
DEFAULT_PLACE = str(DEFAULT_STATE)
DEFAULT_WAIT = "10s"
DEFAULT_STOP_WAIT = "5m"

LinkUrl = Annotated[
    str,
    typer.Option(
        "--link",
        metavar="URL",
        help="How to reach the nodes: mqtt://HOST, mqtts://HOST or serial:PORT.",
    ),
]
BrokerUrl = Annotated[
    str | None,
    typer.Option(
        "--broker", metavar="URL", help="Where to publish. An MQTT link's own by default."
    ),
]
StopWait = Annotated[
    str, typer.Option(metavar="TIME", help="How long a collector may take to reach each stop.")
]
Place = Annotated[
    str,
    typer.Option(
        "--to",
        "--from",
        "--state",
        metavar="URL|DIR",
        envvar="SENSORPLAN_STATION",
        show_envvar=True,
        help="The station's broker, or its state folder.",
    ),
]
StationId = Annotated[
    str, typer.Option("--station", metavar="ID", help="Which station, if several share the key.")
]
Wait = Annotated[str, typer.Option(metavar="TIME", help="How long to look for the station.")]


def seconds(option: str, text: str) -> float:
    try:
        return parse_duration(text)
    except ValueError as error:
        raise InputError(f"{option} {error}") from None
