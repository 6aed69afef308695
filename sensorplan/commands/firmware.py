"""`sensorplan firmware`"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from runtime.errors import InputError
from sensorplan.commands.options import DEFAULT_KEY_FILE, AsJson, KeyFile


def firmware(
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")],
    node: Annotated[str | None, typer.Argument(metavar="NODE", help="The node's id.")] = None,
    network: Annotated[Path, typer.Option(help="The network.yaml.")] = Path("network.yaml"),
    link: Annotated[
        str | None, typer.Option(help="The broker as the board sees it, or serial:PORT.")
    ] = None,
    bridge: Annotated[
        bool, typer.Option("--bridge", help="Write a serial-to-radio gateway instead.")
    ] = False,
    key_file: KeyFile = DEFAULT_KEY_FILE,
    as_json: AsJson = False,
) -> None:
    """Write the files to copy onto a MicroPython board."""
    from difflib import get_close_matches

    from runtime.keys import load_keys
    from runtime.links.address import BrokerAddress, parse_link
    from runtime.spec import Node
    from sensorplan.firmware.files import HOOKS, bridge_files, node_files, write_files
    from sensorplan.terminal import say, say_json, warn

    if bridge:
        if link is not None and not link.strip().lower().startswith("serial:"):
            raise InputError("a bridge is wired to the station, so its link is serial:PORT")
        files = bridge_files()
    elif node is None or link is None:
        raise InputError("name a NODE and its --link, or pass --bridge")
    else:
        from sensorplan.network.loading import load_network

        address = parse_link(link)
        loaded = load_network(network, for_planning=False)
        relay = loaded.travel.relay
        forwarders = {radio: Node(radio) for hop in loaded.links if relay for radio in hop[:2]}
        nodes = forwarders | {each.id: each for each in loaded.nodes}
        if relay and node == loaded.travel.start_id and nodes.get(node) not in loaded.nodes:
            raise InputError(f"{node!r} is the station's own radio; write its files with --bridge")
        if node not in nodes:
            near = get_close_matches(node, nodes, 1)
            hint = (
                f"; did you mean {near[0]!r}?" if near else f"; its first is {next(iter(nodes))!r}"
            )
            raise InputError(f"{network} has no node {node!r}{hint}")
        if nodes[node].device:
            raise InputError(f"{node!r} is an existing device, which needs no firmware")
        if isinstance(address, BrokerAddress) and address.host in ("localhost", "127.0.0.1", "::1"):
            warn(
                f"warning: to a board, {address.host} is itself; give the broker's name or address"
            )
        files = node_files(nodes[node], load_keys(key_file), address, relay)
    written = write_files(files, output)
    if as_json:
        role = {"node": None if bridge else node, "bridge": bridge}
        say_json({**role, "folder": str(output), "files": sorted(written)})
        return
    say(f"Wrote {len(written)} files for {'a bridge' if bridge else f'node {node}'} to {output}.")
    if HOOKS in written:
        say(f"Put your {'radio' if bridge else 'sensor'}'s code in {output / HOOKS}.")
    else:
        say(f"{output / HOOKS} was kept.")
    if not bridge:
        say("settings.json holds this node's key, so keep the folder out of version control.")
    say(f"Copy them to the board: cd {shlex.quote(str(output))} && mpremote cp -r * :")
