"""What a live monitor watches for, and how batteries in energy become budgets in charges."""

import math
from dataclasses import dataclass

from runtime.monitor.monitor import Monitor
from runtime.purse import with_slack
from runtime.record import Record
from runtime.spec import DAY_S, Budget, Node, Question

# The next slot can always go to another node, so a silent one is not worth many tries.
ATTEMPTS = 3


class Subject(Record, frozen=True):
    """An event is a reading past `question.alarm`. What is learned holds for one subject only."""

    network: str
    question: Question
    emulated: bool

    def in_words(self) -> str:
        question = self.question
        side = "above" if question.find == "highest" else "below"
        return f"Where are readings {side} {f'{question.alarm:g} {question.unit}'.strip()}?"


@dataclass(frozen=True)
class Terms:
    """A slot counts as a query against `budget`, and comes `slots_per_day` times a day."""

    subject: Subject
    nodes: tuple[Node, ...]
    slots_per_day: float
    budget: Budget
    charge: str = "sample"
    policy: str = "best"
    horizon: int | None = None
    seed: int = 0

    def monitor(self, memory: bytes = b"") -> Monitor[str]:
        gains = {node.id: max(0.0, node.recharge - node.idle) for node in self.nodes}
        full = {node.id: self.charges(node, node.battery) for node in self.nodes}
        recharge = {
            node.id: min(1.0, self.charges(node, gains[node.id] / self.slots_per_day))
            for node in self.nodes
            if full[node.id] < math.inf
        }
        settings = (self.charge, self.policy, self.horizon, self.seed)
        return Monitor(full, *settings, recharge=recharge, capacity=full, memory=memory)

    def charges(self, node: Node, energy: float | None) -> float:
        """Return how many samples `energy` buys, if each takes one call. None is no limit."""
        price = node.wake + node.cost_of(1)
        if not self.attempts(node, math.inf):
            return 0.0
        return math.inf if energy is None or not price else max(0.0, with_slack(energy) / price)

    def attempts(self, node: Node, energy: float) -> int:
        """Return how often one slot may call the node, on `energy` and within the budgets."""
        budget, reading = self.budget, node.cost_of(1)
        total = min(map(with_slack, (energy, budget.total, budget.average)))
        for_wakes = min(total - reading, with_slack(budget.travel))
        if reading > with_slack(budget.sensing) or for_wakes < 0:
            return 0
        return int(min(ATTEMPTS, for_wakes / node.wake)) if node.wake else ATTEMPTS

    def kept_for_idling(self, node: Node, age_s: float) -> float:
        """Return the energy that the node needs just to last out `budget.lifetime`."""
        left_s = max(0.0, (self.budget.lifetime_s or 0.0) - age_s)
        return max(0.0, node.idle - node.recharge) * left_s / DAY_S
