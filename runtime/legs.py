"""What it costs a query to get from one stop of a plan to a later one."""

from runtime.geometry import metres, points
from runtime.plan import Plan

START = -1


class Legs:
    """Nodes are roster indices, and `START` is where the query begins."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._is_route = plan.travel.is_route
        self._globe = plan.travel.model == "globe"
        self._place = {START: 0} | {node: k + 1 for k, node in enumerate(plan.tour)}
        self._known: dict[tuple[int, int], float] = {}
        if self._is_route and not plan.legs:
            places = [plan.travel.start or (), *(plan.nodes[node].at or () for node in plan.tour)]
            self._points = points(places, self._globe)

    def reach(self, here: int, node: int) -> float:
        """Return the cost of a first call on `node`."""
        return self._move(here, node) if self._is_route else self._plan.nodes[node].wake

    def again(self, node: int) -> float:
        """Return the cost of another call on the node just called."""
        return 0.0 if self._is_route else self._plan.nodes[node].wake

    def home(self, here: int) -> float:
        """Return the cost of ending the query at `here`."""
        return self._move(here, START) if self._is_route and self._plan.travel.returns else 0.0

    def _move(self, origin: int, target: int) -> float:
        key = (self._place[origin], self._place[target])
        if self._plan.legs:
            return self._plan.legs[key[0]][key[1]]
        if key not in self._known:
            distance = metres(self._points[key[0]], self._points[key[1]], self._globe)
            self._known[key] = float(distance) * self._plan.travel.per_metre
        return self._known[key]
