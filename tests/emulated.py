"""A driver joined to emulated nodes, with a tap on the frames between them."""

from datetime import UTC, datetime

import numpy as np
from msgspec import structs

from firmware_sim.emulation import Emulation
from firmware_sim.fleet import Fleet
from firmware_sim.link import EmulatedLink
from runtime.draws import Draws
from runtime.driver import Driver
from runtime.keys import Keys
from runtime.priors import Outcome, State, States
from runtime.stated.rules import StatedRules, Stop, TableRule
from runtime.station import Station
from tests.networks import FOUR_NODES, hand_plan

KEYS = Keys(bytes(range(32)))
NOON = datetime(2030, 6, 1, 12, tzinfo=UTC)


class Tap(EmulatedLink):
    """Records each frame. `outward(frame)` and `inward(frame)` say whether it gets through."""

    def __init__(self, fleet):
        super().__init__(fleet)
        self.sent, self.received, self.injected = [], [], []
        self.outward = self.inward = lambda frame: True

    def send(self, node_id, frame):
        self.sent.append((node_id, frame))
        if self.outward(frame):
            super().send(node_id, frame)

    def receive(self, timeout_s):
        if self.injected:
            return self.injected.pop()
        frame = super().receive(timeout_s)
        if frame is not None:
            self.received.append(frame)
            return frame if self.inward(frame) else b"lost"
        return None


def draws_for(plan, seed=0):
    return Draws([node.prior for node in plan.nodes], seed)


def rig(plan=None, signals=None, driver_options=None, **faults):
    """Return a driver and its tapped link."""
    plan = plan or hand_plan()
    fleet = Fleet(plan.nodes, KEYS, signals or draws_for(plan), Emulation(**faults), now_s=0.0)
    link = Tap(fleet)
    return Driver(Station(plan), KEYS, link, **driver_options or {}), link


def answer_by_read(plan, run=0, seed=0, at=NOON):
    """Return what `Station.query` makes of the same draws, with no frames at all."""
    read, index = draws_for(plan, seed).run(run)[1], {n.id: k for k, n in enumerate(plan.nodes)}
    return Station(plan).query(lambda name: read(index[name]), at)


def four_nodes(**changes):
    return tuple(structs.replace(node, **changes) for node in FOUR_NODES)


def readings_taken(link):
    return sum(meter.readings for meter in link.fleet.meters.values())


class Scripted:
    """Signals that give each node these readings, and then none."""

    def __init__(self, *readings):
        self.readings = [iter(values) for values in readings]

    def run(self, number):
        return np.zeros(4), lambda node: next(self.readings[node], None)


COIN = States(
    (
        State("root", 20.0, (Outcome(0.0, 1, 0.5), Outcome(1.0, 2, 0.5)), cost=2.0),
        State("low", 10.0),
        State("high", 30.0, (Outcome(0.0, 3, 0.5), Outcome(1.0, 4, 0.5))),
        State("fair", 25.0),
        State("great", 35.0),
    )
)
TABLED = hand_plan(
    nodes=four_nodes(prior=COIN),
    rules=StatedRules(0.0, 1.0, (Stop((TableRule((0, 2)),), ("a",)),) * 3),
)
