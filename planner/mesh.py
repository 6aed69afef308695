"""Expected transmissions over a mesh's links."""

from collections import defaultdict

import networkx as nx
import numpy as np

from planner.network import Network
from planner.tours.space import Floats, Indices
from runtime.errors import InputError

MAX_CACHED_CELLS = 16_000_000


class Mesh:
    """Place 0 is the station, and place `k + 1` is node `k`. Other radios only forward.

    A hop needs the packet to arrive and its acknowledgement to come back, so it costs
    `1 / (p * p_back)` transmissions in either direction. That is each link's `weight` in `graph`.
    """

    def __init__(self, network: Network) -> None:
        self._per_packet = network.travel.per_packet
        self._radios = [str(network.travel.start_id), *(node.id for node in network.nodes)]
        rates, self.notes = deliveries(network)
        self.graph: nx.Graph[str] = nx.Graph()
        self.graph.add_nodes_from(self._radios)
        for (source, target), delivery in rates.items():
            if both := delivery * rates.get((target, source), 0.0):
                self.graph.add_edge(source, target, weight=1 / both)
        self._nearer, hops = nx.dijkstra_predecessor_and_distance(self.graph, self._radios[0])
        self._nodes = {node.id: index for index, node in enumerate(network.nodes)}
        self.one_way = self._priced(np.array([hops.get(r, np.inf) for r in self._radios[1:]]))
        if np.isinf(self.one_way).all():
            raise InputError(
                f"no node can be reached from the mesh's station {self._radios[0]!r}: each hop"
                " needs a delivery above 0 in both directions, for the acknowledgement."
                " Check travel.start and the links that name it"
            )
        self._rows: dict[int, Floats] = {}

    def transmitters(self, node: int) -> dict[int, float]:
        """Return what each node on the way, `node` included, sends in one round trip to it."""
        shares: dict[str, float] = defaultdict(float)
        radio = self._radios[node + 1]
        while nearer := self._nearer.get(radio):
            hop = self.graph[radio][nearer[0]]["weight"] * self._per_packet
            shares[radio] += hop
            radio = nearer[0]
            shares[radio] += hop
        return {self._nodes[r]: share for r, share in shares.items() if r in self._nodes}

    def table(self, places: Indices) -> Floats:
        """Return the least costs among some places, remembering a bounded number of rows."""
        from scipy.sparse.csgraph import dijkstra

        rows = {p: self._rows[p][places] for p in places.tolist() if p in self._rows}
        if missing := [place for place in places.tolist() if place not in rows]:
            index = {radio: k for k, radio in enumerate(self.graph)}
            vertices = np.array([index[radio] for radio in self._radios])
            links = nx.to_scipy_sparse_array(self.graph)
            for place in missing:
                row = self._priced(dijkstra(links, indices=vertices[place])[vertices])
                rows[place] = row[places]
                if len(self._rows) * len(row) < MAX_CACHED_CELLS:
                    self._rows[place] = row
        return np.array([rows[place] for place in places.tolist()])

    def _priced(self, transmissions: Floats) -> Floats:
        costs = np.full(len(transmissions), np.inf)
        np.multiply(transmissions, self._per_packet, costs, where=np.isfinite(transmissions))
        return costs


def deliveries(network: Network) -> tuple[dict[tuple[str, str], float], tuple[str, ...]]:
    """Return each direction's delivery rate, and notes on the links listed one way only."""
    rates = {(a, b): delivery for a, b, delivery in network.links if a != b}
    mirrored = {(b, a): delivery for (a, b), delivery in rates.items() if (b, a) not in rates}
    note = (
        f"{len(mirrored):,} of the {len(rates):,} links are listed one way only, and are taken to"
        " deliver as well the other way. List a delivery of 0 for a way that does not work."
    )
    return rates | mirrored, (note,) if mirrored else ()
