"""One reading from one node, through the station's frames or from a device, and what it cost."""

import math
from collections.abc import Callable
from typing import NamedTuple

from runtime.caller import Call, Caller
from runtime.devices.devices import Devices
from runtime.devices.feed import Sample
from runtime.node.rule import Band, Report, take_readings
from runtime.sleepers import greeting_gap_s
from runtime.spec import Node


class Sampled(NamedTuple):
    """`report` is None for silence. `energy` includes a reading that is only `presumed`."""

    report: Report | None
    energy: float
    presumed: bool = False


class Sampler:
    """Without `devices`, a device is called like any other node, as the emulator needs."""

    def __init__(self, caller: Caller, devices: Devices | None = None) -> None:
        self.caller = caller
        self._devices = devices
        self._used: dict[str, Sample | None] = {}

    def sample(self, node: Node, digits: int, attempts: int) -> Sampled:
        if node.device and self._devices:
            used = self._used.get(node.id)
            sample = self._devices.sample(node.device, used, self.caller.stopping)
            if sample is None:
                asked = node.device.request is not None
                return Sampled(None, node.wake + node.cost_of(1) if asked else 0.0, asked)
            self._used[node.id] = sample
            report = take_readings(Band(1), digits, node.valid, lambda: sample.value)
            return Sampled(report, node.wake + node.cost_of(1))
        call = _SlotCall(self.caller, node, attempts, self.caller.link.now)
        heard = self.caller.visit(call, Band(1), digits, node.valid)
        readings = heard.count + heard.fault if heard else int(call.exposed)
        energy = call.wakes * node.wake + node.cost_of(readings)
        return Sampled(heard, energy, presumed=heard is None and call.exposed)


class _SlotCall(Call):
    """Takes one reading at most. A sleeping node is greeted, at no cost, until its window opens."""

    def __init__(self, caller: Caller, node: Node, attempts: int, now: Callable[[], float]) -> None:
        super().__init__(caller.peer(node.id), caller.patience, node.reading_s)
        self.wakes = 1
        self._attempts = attempts
        self._now = now
        self._asleep_until_s = -math.inf
        if node.listen:
            self.greets = True
            self.work_s += self.wait_s
            self.wait_s = min(self.wait_s, greeting_gap_s(node.listen))
            self._asleep_until_s = now() + node.listen.every_s + node.listen.for_s

    def again(self) -> bool:
        if self.greets and not self.heard:
            return self._now() < self._asleep_until_s
        if self.wakes >= self._attempts or not super().again():
            return False
        self.wakes += 1
        return True

    def write_off(self) -> bool:
        return False
