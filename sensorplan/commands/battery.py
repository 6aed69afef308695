"""`sensorplan battery`: tell a station that batteries were changed."""

from typing import Annotated

import typer

from sensorplan.commands.options import DEFAULT_KEY_FILE, AsJson, KeyFile
from sensorplan.commands.station_options import DEFAULT_PLACE, DEFAULT_WAIT, Place, StationId, Wait


def battery(
    nodes: Annotated[list[str], typer.Argument(metavar="NODE...", help="Their ids.")],
    place: Place = DEFAULT_PLACE,
    key_file: KeyFile = DEFAULT_KEY_FILE,
    station: StationId = "",
    wait: Wait = DEFAULT_WAIT,
    as_json: AsJson = False,
) -> None:
    """Tell a station that these nodes have new batteries."""
    from runtime.service.orders import NewBattery
    from sensorplan.operating import send_order
    from sensorplan.terminal import say, say_json

    receipt = send_order(NewBattery(tuple(nodes)), place, key_file, station, wait)
    if as_json:
        say_json(receipt)
    else:
        say(f"Station {receipt['station']} now counts as full: {', '.join(receipt['nodes'])}.")
