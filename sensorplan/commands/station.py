"""`sensorplan station`: the unattended service."""

from pathlib import Path
from typing import Annotated

import typer

from sensorplan.commands.options import DEFAULT_KEY_FILE, KeyFile
from sensorplan.commands.station_options import (
    DEFAULT_STATE,
    DEFAULT_STOP_WAIT,
    BrokerUrl,
    LinkUrl,
    StopWait,
    seconds,
)


def station(
    link: LinkUrl,
    broker: BrokerUrl = None,
    state: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for the journal.")
    ] = DEFAULT_STATE,
    key_file: KeyFile = DEFAULT_KEY_FILE,
    keep: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", help="Delete answers this old, as in 400d. By default, never."
        ),
    ] = None,
    open_requests: Annotated[
        bool,
        typer.Option(
            "--open-requests", help="Query on any message to PREFIX/ask/NETWORK, with no key."
        ),
    ] = False,
    stop_wait: StopWait = DEFAULT_STOP_WAIT,
    home_assistant: Annotated[
        str, typer.Option(metavar="PREFIX|off", help="Where Home Assistant looks for devices.")
    ] = "homeassistant",
    as_json: Annotated[bool, typer.Option("--json", help="Print answers as JSON lines.")] = False,
) -> None:
    """Take deployed plans, query on schedule or on request, and publish the answers."""
    import sys

    import msgspec

    from runtime.devices.homeassistant import discovery_prefix
    from runtime.keys import load_keys
    from runtime.links.address import parse_broker, parse_link
    from runtime.links.connection import connect
    from runtime.service.journal import Journal
    from runtime.service.service import Service, Settings
    from sensorplan.answers import answer_line
    from sensorplan.operating import log_to, stop_signal

    addresses = parse_link(link), parse_broker(broker) if broker else None
    stop_wait_s = seconds("--stop-wait", stop_wait)
    settings = Settings(open_requests, stop_wait_s, discovery_prefix(home_assistant))
    keep_s = seconds("--keep", keep) if keep else None
    keys, results = load_keys(key_file), log_to(sys.stdout, "answers")

    def show(json: bytes) -> None:
        results.info("%s", json.decode() if as_json else answer_line(msgspec.json.decode(json)))

    with (
        stop_signal() as stop,
        Journal(state, keep_s) as journal,
        connect(*addresses, station=journal.id) as connection,
    ):
        Service(journal, keys, connection, stop, settings, show).run()
