"""What travel costs under each model, and the best tours within a limit.

Nodes are indices into `network.nodes`. A *place* is 0 for the start and `node + 1` for a node.
Costs obey the triangle inequality, so skipping a stop never makes a tour dearer.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TypedDict

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from planner.network import CostMatrix, Network
from planner.tours.bound import tour_bound
from planner.tours.exact import exact_tour
from planner.tours.knapsack import pack
from planner.tours.search import search_tour
from planner.tours.space import Floats, Indices, Placed, Space, Tabled, dense, length
from runtime.geometry import points
from runtime.purse import ROUNDING
from runtime.spec import Node, Travel

EXACT_STOPS = 14
# A plan cannot store infinity. Only legs that lead backwards, which no query takes, can need this.
NO_WAY = 1e300
# Tours use half of the executor's allowance for rounding, and bounds all of it.
_TOUR_ROUNDING = (1 + ROUNDING) / 2

Nodes = Sequence[int] | Indices


class PlanFields(TypedDict):
    nodes: tuple[Node, ...]
    travel: Travel
    legs: tuple[tuple[float, ...], ...]


class Costs(ABC):
    """`tolls` holds the cost of calling each node where the station calls, and zeros on a route.

    `solo` is the travel of a query that visits one node alone, the way home included. Both are
    infinite for a node that cannot be reached. `notes` are for the user.
    """

    def __init__(
        self, network: Network, tolls: Floats, solo: Floats, notes: tuple[str, ...]
    ) -> None:
        self._network = network
        self.is_route = network.travel.is_route
        self.tolls = tolls
        self.solo = solo
        self.notes = notes

    @abstractmethod
    def table(self, nodes: Nodes) -> Floats:
        """Return the costs among the start (0) and `nodes` (1 up). Column 0 is the way home."""

    @abstractmethod
    def length(self, tour: Nodes) -> float:
        """Return the travel of a query that visits every node of `tour`, and goes home."""

    @abstractmethod
    def best_tour(
        self, prizes: ArrayLike, limit: float, seed: int, effort: float = 1.0
    ) -> list[int]:
        """Return a short order of nodes with positive prizes, as rich as `limit` allows."""

    @abstractmethod
    def prize_bound(self, prizes: ArrayLike, limit: float) -> float:
        """Return a prize that no tour within `limit` exceeds."""

    def legs(self, tour: Nodes) -> Floats:
        """Return `table(tour)` as a plan pays it: a relay passes through the stops it skips."""
        table = self.table(tour)
        if self._network.travel.relay:
            along = np.append(0.0, np.cumsum(table.diagonal(1)))
            earlier, later = np.triu_indices(len(table), 2)
            table[earlier, later] = along[later] - along[earlier]
        return table

    def for_plan(self, tour: Nodes) -> PlanFields:
        """Return the fields with which a plan charges these costs."""
        travel, wakes = self._network.travel, np.nan_to_num(self.tolls, posinf=0.0).tolist()
        nodes = tuple(
            node if node.wake == wake else replace(node, wake=wake)
            for node, wake in zip(self._network.nodes, wakes, strict=True)
        )
        legs = []
        if self.is_route and travel.model not in ("plane", "globe"):
            legs = np.minimum(self.legs(tour), NO_WAY).tolist()
        return {
            "nodes": nodes,
            "travel": replace(travel, returns=True) if travel.relay else travel,
            "legs": tuple(map(tuple, legs)),
        }

    def _candidates(self, prizes: Floats, limit: float) -> Indices:
        return np.flatnonzero((prizes > 0) & (self.solo <= limit) & np.isfinite(self.solo))


class _Calls(Costs):
    """The station calls each node, so the order costs nothing."""

    def __init__(self, network: Network, tolls: Floats, notes: tuple[str, ...] = ()) -> None:
        super().__init__(network, tolls, tolls, notes)

    def table(self, nodes: Nodes) -> Floats:
        return np.tile(np.append(0.0, self.tolls[list(nodes)]), (len(nodes) + 1, 1))

    def length(self, tour: Nodes) -> float:
        return float(self.tolls[list(tour)].sum())

    def best_tour(
        self, prizes: ArrayLike, limit: float, seed: int, effort: float = 1.0
    ) -> list[int]:
        prizes, limit = np.asarray(prizes, dtype=np.float64), limit * _TOUR_ROUNDING
        nodes = self._candidates(prizes, limit)
        return [int(node) for node in nodes[pack(prizes[nodes], self.tolls[nodes], limit).items]]

    def prize_bound(self, prizes: ArrayLike, limit: float) -> float:
        prizes, limit = np.asarray(prizes, dtype=np.float64), limit * ROUNDING
        nodes = self._candidates(prizes, limit)
        return pack(prizes[nodes], self.tolls[nodes], limit).bound


class _Route(Costs):
    """The query moves from node to node. `among` gives the distances among some places."""

    def __init__(
        self,
        network: Network,
        among: Callable[[Indices], Space],
        solo: Floats,
        notes: tuple[str, ...] = (),
    ) -> None:
        super().__init__(network, np.zeros(len(solo)), solo, notes)
        self._among = among

    def table(self, nodes: Nodes) -> Floats:
        return dense(self._space(nodes))

    def length(self, tour: Nodes) -> float:
        return length(self._space(tour), np.arange(1, len(tour) + 1))

    def best_tour(
        self, prizes: ArrayLike, limit: float, seed: int, effort: float = 1.0
    ) -> list[int]:
        prizes, limit = np.asarray(prizes, dtype=np.float64), limit * _TOUR_ROUNDING
        nodes = self._candidates(prizes, limit)
        space, gains = self._space(nodes), np.append(0.0, prizes[nodes])
        if len(nodes) <= EXACT_STOPS:
            stops = exact_tour(dense(space), gains, limit)
        else:
            stops = search_tour(space, gains, limit, seed, effort)
        return [int(nodes[stop - 1]) for stop in stops]

    def prize_bound(self, prizes: ArrayLike, limit: float) -> float:
        prizes, limit = np.asarray(prizes, dtype=np.float64), limit * ROUNDING
        nodes = self._candidates(prizes, limit)
        gains = np.append(0.0, prizes[nodes])
        if np.isinf(limit):
            return float(gains.sum())
        if len(nodes) <= EXACT_STOPS:
            return float(gains[exact_tour(self.table(nodes), gains, limit)].sum())
        return tour_bound(self._space(nodes), gains, limit)

    def _space(self, nodes: Nodes) -> Space:
        return self._among(np.append(0, np.asarray(nodes, dtype=np.intp) + 1))


def travel_costs(network: Network) -> Costs:
    travel, nodes = network.travel, network.nodes
    space: Space
    match travel.model:
        case "none":
            return _Calls(network, np.zeros(len(nodes)))
        case "star":
            return _Calls(network, np.array([node.wake for node in nodes], dtype=np.float64))
        case "mesh":
            return _mesh_costs(network)
        case "matrix":
            assert network.matrix
            ids = [str(travel.start_id), *(node.id for node in nodes)]
            space = Tabled(_shortest_ways(network.matrix, ids), travel.returns)
        case "plane" | "globe":
            globe = travel.model == "globe"
            places = [travel.start or (), *(node.at or () for node in nodes)]
            space = Placed(points(places, globe), globe, travel.per_metre, travel.returns)
    stops = np.arange(1, len(space))
    return _Route(network, space.among, space.between(0, stops) + space.between(stops, 0))


def _mesh_costs(network: Network) -> Costs:
    from planner.mesh import Mesh

    mesh = Mesh(network)
    if not network.travel.relay:
        return _Calls(network, 2 * mesh.one_way, mesh.notes)
    return _Route(
        network, lambda places: Tabled(mesh.table(places), True), 2 * mesh.one_way, mesh.notes
    )


def _shortest_ways(matrix: CostMatrix, ids: Sequence[str]) -> Floats:
    """Return the least costs among `ids`, by way of any place that the matrix lists."""
    from scipy.sparse.csgraph import csgraph_from_dense, shortest_path

    index = {name: row for row, name in enumerate(matrix.ids)}
    rows = [index[name] for name in ids]
    least: Floats = shortest_path(csgraph_from_dense(matrix.costs, null_value=np.inf))
    return least[np.ix_(rows, rows)]
