"""What it costs a query to get from one stop of a plan to a later one."""

from runtime.geometry import metres, points
from runtime.plan import Plan

START = -1


class Legs:
    """Nodes are roster indices, and `START` is where the query begins."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._is_route = plan.travel.is_route
        self._returns = self._is_route and plan.travel.returns
        self._globe = plan.travel.model == "globe"
        self._place = {START: 0} | {node: k + 1 for k, node in enumerate(plan.tour)}
        self._known: dict[tuple[int, int], float] = {}
        if self._is_route and not plan.legs:
            places = [plan.travel.start or (), *(plan.nodes[node].at or () for node in plan.tour)]
            self._points = points(places, self._globe)

    def reach(self, here: int, node: int) -> float:
        """Return the cost of a first call on `node`."""
        if self._is_route:
            cost = self._known.get((here, node))
            return self._move(here, node) if cost is None else cost
        return self._plan.nodes[node].wake

    def again(self, node: int) -> float:
        """Return the cost of another call on the node just called."""
        return 0.0 if self._is_route else self._plan.nodes[node].wake

    def home(self, here: int) -> float:
        """Return the cost of ending the query at `here`."""
        return self.reach(here, START) if self._returns else 0.0

    def _move(self, origin: int, target: int) -> float:
        a, b = self._place[origin], self._place[target]
        if self._plan.legs:
            return self._plan.legs[a][b]
        distance = float(metres(self._points[a], self._points[b], self._globe))
        cost = self._known[origin, target] = distance * self._plan.travel.per_metre
        return cost
