"""Emulated nodes as a network describes them."""

from typing import TYPE_CHECKING

from firmware_sim.emulation import Emulation
from firmware_sim.fleet import Fleet
from planner.network import Network
from runtime.keys import Keys
from sensorplan.signals import signals_for

if TYPE_CHECKING:
    from firmware_sim.mesh import Layout


def layout_for(network: Network, relay: bool) -> "Layout | None":
    """Return a mesh's links as the emulator takes them, or None if the network is no mesh."""
    if network.travel.model != "mesh":
        return None
    from firmware_sim.mesh import Layout
    from planner.mesh import deliveries

    travel = network.travel
    return Layout(str(travel.start_id), deliveries(network)[0], travel.per_packet, relay)


def fleet_for(network: Network, keys: Keys, emulation: Emulation, seed: int) -> Fleet:
    parts = (network.nodes, keys, signals_for(network, seed), emulation, seed)
    if layout := layout_for(network, network.travel.relay):
        from firmware_sim.mesh import MeshFleet

        return MeshFleet(layout, *parts)
    return Fleet(*parts)
