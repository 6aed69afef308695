"""A multi-hop radio: links that lose packets, acknowledgements, and capped retries.

The mesh's own routing carries frames between the station and a node, by the fewest expected
transmissions among the radios that are alive. A relayed query's hops are the nodes' own work.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import networkx as nx

from firmware_sim.board import Board
from firmware_sim.emulation import Emulation
from firmware_sim.fleet import Fleet
from firmware_sim.signals import Signals
from runtime.keys import Keys
from runtime.node import frames
from runtime.node.relay import Relay
from runtime.plan import Plan
from runtime.relay.routes import tries_for
from runtime.spec import Node

ACK_BYTES = 5
_TIMER = b""


@dataclass(frozen=True)
class Layout:
    """`deliveries[a, b]` is the share of a's packets that b hears."""

    station: str
    deliveries: Mapping[tuple[str, str], float]
    per_packet: float = 1.0
    relay: bool = False


def layout_of(plan: Plan) -> Layout:
    """Make up links that cost what a relayed plan's routes say, for want of the real ones."""
    routes, station = plan.routes, str(plan.travel.start_id)
    assert routes is not None
    costs = {
        (station, radio): home for radio, home in zip(routes.radios, routes.homes, strict=True)
    }
    for stop in range(len(plan.tour)):
        costs |= {(routes.radios[a], routes.radios[b]): n for a, b, n in routes.hops(stop)}
    rates = {pair: max(1.0, cost) ** -0.5 for pair, cost in costs.items() if pair[0] != pair[1]}
    both_ways = rates | {(b, a): rate for (a, b), rate in rates.items()}
    return Layout(station, both_ways, plan.travel.per_packet, relay=True)


class MeshFleet(Fleet):
    """`packets` counts every radio's data transmissions, the station's too.

    `expected` prices the same journeys at their links' expected transmissions, which is what hard
    budgets bound. A relayed hop that never gets across is no journey, and shows only in `packets`.
    Radios that are not nodes only forward.
    """

    def __init__(
        self,
        layout: Layout,
        nodes: Sequence[Node],
        keys: Keys,
        signals: Signals,
        emulation: Emulation | None = None,
        seed: int = 0,
        now_s: float | None = None,
    ) -> None:
        self.layout = layout
        self.packets = 0
        self.expected = 0.0
        self._graph: nx.Graph[str] = nx.Graph()
        self._graph.add_nodes_from([layout.station, *(node.id for node in nodes)])
        for (a, b), delivery in layout.deliveries.items():
            if both := delivery * layout.deliveries.get((b, a), 0.0):
                self._graph.add_edge(a, b, weight=1 / both, tries=tries_for(1 / both))
        named = {layout.station, *(node.id for node in nodes)}
        forwarders = [Node(radio) for radio in self._graph if radio not in named]
        super().__init__([*nodes, *forwarders], keys, signals, emulation, seed, now_s)
        self._homes = nx.single_source_dijkstra_path_length(self._graph, layout.station)
        self._paths: dict[str, list[str]] = {}
        self._last_passed: dict[tuple[str, int], bytes] = {}
        for board in self.boards.values():
            board.pays_wake = False
            if layout.relay:
                board.relay_through(partial(self._relayed, board))

    def _carry(self, board: Board, frame: bytes, at_s: float, to_node: bool) -> None:
        path = self._path(board.node.id, at_s)
        self.expected += self._homes.get(board.node.id, 0.0)
        for sender, receiver in pairwise(path if to_node else path[::-1]):
            if not self._hop(sender, receiver, len(frame), at_s):
                return
        if path:
            self._schedule(board, frame, at_s, to_node)

    def _hop(self, sender: str, receiver: str, size: int, at_s: float) -> bool:
        """Send until acknowledged or out of tries, and say whether the packet got across."""
        across = False
        for _ in range(self._graph[sender][receiver]["tries"]):
            if self._transmit(sender, receiver, size, at_s):
                across = True
                if self._transmit(receiver, sender, ACK_BYTES, at_s, is_data=False):
                    break
        return across

    def _transmit(
        self, sender: str, receiver: str, size: int, at_s: float, is_data: bool = True
    ) -> bool:
        self.packets += is_data
        if board := self.boards.get(sender):
            board.transmit(size, self.layout.per_packet * is_data)
        if self._rng.random() >= self.layout.deliveries[sender, receiver]:
            return False
        if board := self.boards.get(receiver):
            board.receive(size)
        return self._is_alive(receiver, at_s)

    def _is_alive(self, radio: str, at_s: float) -> bool:
        return radio == self.layout.station or self.boards[radio].is_alive(at_s)

    def _path(self, radio: str, at_s: float) -> list[str]:
        """Return the way from the station to a radio through live ones; empty if there is none."""
        path = self._paths.get(radio)
        if path is None or not all(self._is_alive(between, at_s) for between in path[1:-1]):
            live = [r for r in self._graph if r == radio or self._is_alive(r, at_s)]
            try:
                path = nx.dijkstra_path(self._graph.subgraph(live), self.layout.station, radio)
            except nx.NetworkXNoPath:
                path = []
            self._paths[radio] = path
        return path

    def _deliver(self, board: Board, frame: bytes, at_s: float) -> bytes | None:
        program = board.program
        if not isinstance(program, Relay):
            return super()._deliver(board, frame, at_s)
        was_due_ms = program.due_ms()
        reply = None if frame == _TIMER else super()._deliver(board, frame, at_s)
        if frame == _TIMER and board.is_alive(at_s):
            program.poll()
        # A reboot has replaced the program, and the clock that its timers ran on.
        due_ms = program.due_ms() if board.program is program and board.is_alive(at_s) else None
        if due_ms is not None and due_ms != was_due_ms:
            self._enqueue(board.time_of(due_ms), True, board, _TIMER)
        return reply

    def _relayed(self, board: Board, frame: bytes) -> None:
        """Carry a frame that a node's relay sends of its own accord."""
        name, at_s = board.node.id, board.now_s
        if frame[0] == frames.RESULT:
            self._carry(board, frame, at_s, to_node=False)
            return
        addressed = self._by_address.get(frames.address_in(frame), ())
        near = [other for other in addressed if self._graph.has_edge(name, other.node.id)]
        is_data = frame[0] == frames.PASS
        self.packets += is_data and not near
        for other in near:
            if not self._transmit(name, other.node.id, len(frame), at_s, is_data):
                continue
            self._schedule(other, frame, at_s, to_node=True)
            if is_data and self._last_passed.get(way := (name, frame[frames.STOP_BYTE])) != frame:
                self._last_passed[way] = frame
                self.expected += self._graph[name][other.node.id]["weight"]
