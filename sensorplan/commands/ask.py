"""`sensorplan ask`: have a station query now."""

import typer

from sensorplan.commands.options import DEFAULT_KEY_FILE, AsJson, KeyFile
from sensorplan.commands.station_options import DEFAULT_PLACE, DEFAULT_WAIT, Place, StationId, Wait


def ask(
    place: Place = DEFAULT_PLACE,
    key_file: KeyFile = DEFAULT_KEY_FILE,
    station: StationId = "",
    wait: Wait = DEFAULT_WAIT,
    as_json: AsJson = False,
) -> None:
    """Have a station run a query now. It exits with 1 if the query got no data."""
    from runtime.service.orders import Ask
    from sensorplan.answers import say_answer
    from sensorplan.operating import send_order
    from sensorplan.terminal import say_json

    record = send_order(Ask(), place, key_file, station, wait)
    (say_json if as_json else say_answer)(record)
    if record["status"] == "no_data":
        raise typer.Exit(1)
