"""`sensorplan emulate`: emulated nodes as a process of their own."""

from typing import Annotated

import typer

from sensorplan.commands.options import DEFAULT_KEY_FILE, AsJson, KeyFile, NetworkFile, Seed


def emulate(
    network_file: NetworkFile,
    link: Annotated[
        str,
        typer.Option(
            metavar="URL", help="A broker, or serial:PATH. A pty is made if PATH does not exist."
        ),
    ],
    key_file: KeyFile = DEFAULT_KEY_FILE,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Stand in for a network's nodes until stopped, then print what each one spent."""
    from firmware_sim.ports import nodes_end
    from firmware_sim.serving import serve
    from runtime.keys import load_keys
    from runtime.links.address import parse_link
    from runtime.links.mqtt import MqttLink
    from sensorplan.fleets import fleet_for
    from sensorplan.network.loading import load_network
    from sensorplan.operating import stop_signal
    from sensorplan.terminal import say_json, say_table, warn

    address, keys, network = parse_link(link), load_keys(key_file), load_network(network_file)
    fleet = fleet_for(network, keys, network.emulation, seed)
    with stop_signal() as stop, nodes_end(address) as end:
        warn(f"emulating {len(network.nodes)} nodes on {address}; Ctrl-C stops")
        divert = end.divert if isinstance(end, MqttLink) else None
        serve(fleet, end.receive, end.send, stop.is_set, divert)
    meters = {
        node: {"calls": meter.calls, "readings": meter.readings, "sensing": meter.sensing}
        for node, meter in fleet.meters.items()
    }
    if as_json:
        say_json({"network": network.name, "nodes": meters})
    else:
        rows = ((node, *(f"{n:.10g}" for n in meter.values())) for node, meter in meters.items())
        say_table(("node", "calls", "readings", "sensing"), rows)
