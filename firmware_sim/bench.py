"""A station and its emulated nodes on a virtual clock, with each query judged by the meters."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import numpy as np

from firmware_sim.emulation import Emulation
from firmware_sim.fleet import Fleet
from firmware_sim.link import EmulatedLink
from firmware_sim.signals import Signals
from runtime.draws import Floats
from runtime.driver import Driver, Outcome, Patience
from runtime.keys import Keys
from runtime.legs import START, Legs
from runtime.plan import Plan
from runtime.relay.installer import HOPS_PER_REPLY
from runtime.spec import Question
from runtime.station import Station

if TYPE_CHECKING:
    from firmware_sim.mesh import Layout, MeshFleet


@dataclass(frozen=True, slots=True)
class Run:
    """One query. The energies come from the emulator's meters, not from the answer.

    `budgeted` is the travel that hard budgets bound: on a mesh, expected transmissions.
    """

    outcome: Outcome
    regret: float
    sensing: float
    travel: float
    budgeted: float


def regret_of(question: Question, truths: Floats, chosen: list[int]) -> float:
    """Return the gap between the true top and those named. A blank counts as the median node."""
    scores = question.sign * truths
    if question.top == 1 and chosen:
        best, named = np.fmax.reduce(scores).item(), scores.item(chosen[0])
        if not math.isnan(named):
            return float(best - named)
    known = np.sort(scores[~np.isnan(scores)])
    top, median = min(question.top, len(known)), float(np.median(known))
    picks = [median if math.isnan(x) else x for x in scores[chosen].tolist()]
    picks = sorted(picks + [median] * (question.top - len(picks)))[-top:]
    return max(0.0, (math.fsum(known[-top:]) - math.fsum(picks)) / top)


class Bench:
    """With a `layout`, frames cross the mesh hop by hop. A relayed plan always has one."""

    def __init__(
        self,
        plan: Plan,
        signals: Signals,
        emulation: Emulation | None = None,
        seed: int = 0,
        layout: "Layout | None" = None,
    ) -> None:
        keys, emulation = Keys.generate(), emulation or Emulation()
        self.plan = plan
        self._mesh: MeshFleet | None = None
        if layout or plan.routes:
            from firmware_sim import mesh

            layout = layout or mesh.layout_of(plan)
            self._mesh = mesh.MeshFleet(layout, plan.nodes, keys, signals, emulation, seed, 0.0)
        self.fleet = self._mesh or Fleet(plan.nodes, keys, signals, emulation, seed, 0.0)
        self.link = EmulatedLink(self.fleet)
        wait_s = 2.2 * (emulation.delay_s + emulation.jitter_s)
        wait_s *= HOPS_PER_REPLY if plan.routes else 1
        patience = Patience(reply_s=max(Patience.reply_s, wait_s))
        self.driver = Driver(Station(plan), keys, self.link, patience=patience)
        self._legs = Legs(plan)
        self._index = {node.id: index for index, node in enumerate(plan.nodes)}
        self._readouts: dict[str, tuple[float, int]] = {}
        self._start_s: float | None = None
        self._runs = self._query_packets = 0

    @property
    def upkeep(self) -> float:
        """The metered energy of all that was done between queries."""
        if self._mesh and self.plan.routes:
            return (self._mesh.packets - self._query_packets) * self.plan.travel.per_packet
        return sum(board.meter.upkeep * board.node.wake for board in self.fleet.boards.values())

    def query(self, at_s: float) -> Run:
        """Run the next query at a Unix time, or as soon after as the last one has ended."""
        link, fleet, mesh = self.link, self.fleet, self._mesh
        if self._start_s is None:
            self._start_s = at_s
        if self.driver.needs_tending:
            spare_s = math.inf if self.plan.routes else at_s - self._start_s - link.now()
            self.driver.tend(spare_s, self._now())
            self._settle()
        link.wait_until(at_s - self._start_s)
        fleet.begin(self._runs)
        self._runs += 1
        packets, expected = (mesh.packets, mesh.expected) if mesh else (0, 0.0)
        outcome = self.driver.query(self._now())
        self._settle()
        sensing, budgeted = self._metered()
        travel, price = budgeted, self.plan.travel.per_packet
        if mesh:
            self._query_packets += mesh.packets - packets
            travel = price * (mesh.packets - packets)
            budgeted = price * (mesh.expected - expected) if self.plan.routes else budgeted
        chosen = [self._index[name] for name in outcome.answer.chosen]
        regret = regret_of(self.plan.question, fleet.scene.truths, chosen)
        return Run(outcome, regret, sensing, travel, budgeted)

    def _settle(self) -> None:
        while self.fleet.next_s < math.inf:
            self.link.wait_until(self.fleet.next_s)

    def _now(self) -> datetime:
        assert self._start_s is not None
        return datetime.fromtimestamp(self._start_s + self.link.now(), UTC)

    def _metered(self) -> tuple[float, float]:
        """Return what the meters have gained, on readings and on calls or the collector's way."""
        sensing = travel = 0.0
        here, is_route, fleet = START, self.plan.travel.is_route, self.fleet
        for board in (
            map(fleet.boards.__getitem__, self.plan.order) if self.plan.routes else fleet.trail
        ):
            meter, name = board.meter, board.node.id
            index = self._index[name]
            sensed, calls = self._readouts.get(name, (0.0, 0))
            self._readouts[name] = meter.sensing, meter.calls
            sensing += meter.sensing - sensed
            if is_route:
                travel += self._legs.reach(here, index)
            else:
                travel += (meter.calls - calls) * board.node.wake
            here = index
        return sensing, travel + self._legs.home(here)
