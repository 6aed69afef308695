"""Visits to MQTT devices. The station runs the stopping rule that our own nodes run themselves."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from runtime.answer import Answer, Estimate
from runtime.devices import feed
from runtime.devices.feed import Feed, Sample
from runtime.devices.spec import Device, Source
from runtime.errors import InputError
from runtime.executor import Query
from runtime.links.broker import Broker
from runtime.node.rule import take_readings
from runtime.policy import Visit
from runtime.spec import Node

log = logging.getLogger(__name__)

_POLL_S = 0.2


class Devices:
    """Keeps listening between queries and across plans, since devices push when they please.

    `on_sample` is called, on the network's thread, for each new sample.
    """

    def __init__(
        self, broker: Broker | None, on_sample: Callable[[Device, Sample], None] | None = None
    ) -> None:
        self._broker = broker
        self._on_sample = on_sample
        self._feeds: dict[Device, Feed] = {}
        self._news = threading.Condition()
        self._query: Query | None = None
        self._used: dict[str, Sample] = {}
        self._ages_s: dict[str, float] = {}

    def follow(self, nodes: Iterable[Node]) -> None:
        """Listen to those of `nodes` that are devices."""
        for node in nodes:
            if node.device is None or node.device in self._feeds:
                continue
            if self._broker is None:
                raise InputError(f"node {node.id!r} is an MQTT device: name a broker with --broker")
            self._feeds[node.device] = own = Feed(node.device, time.monotonic())
            for source in node.device.sources:
                self._broker.subscribe(source.topic, partial(self._hear, own, source))

    def ask(self, device: Device) -> bool:
        """Send the device's request, if it has one, and say whether that left."""
        request, broker = device.request, self._broker
        return bool(request and broker and broker.publish(request.topic, request.payload.encode()))

    def sample(
        self, device: Device, used: Sample | None, stopping: Callable[[], bool] = bool
    ) -> Sample | None:
        """Return a sample newer than `used`: a fresh one if it can be had, else the one held."""
        own = self._feeds[device]
        before = own.latest
        if device.request is None:
            self._wait(lambda: own.held(time.monotonic()), own.started_s + device.wait_s, stopping)
        else:
            # A request has no id, so the last reply's echoes must pass before the next is sent.
            quiet_s = before.taken_s + feed.REPEAT_S if before else -math.inf
            if before is used or time.monotonic() >= quiet_s:
                self._wait(lambda: own.latest is not before, quiet_s, stopping)
                if own.latest is before and not stopping() and self.ask(device):
                    until_s = time.monotonic() + device.wait_s
                    self._wait(lambda: _is_live(own.latest, before), until_s, stopping)
        held = own.held(time.monotonic())
        return None if held is used else held

    def visit(self, query: Query, visit: Visit, stopping: Callable[[], bool] = bool) -> None:
        """Serve and close a visit. No sample is used twice in a query."""
        if query is not self._query:
            self._query, self._used, self._ages_s = query, {}, {}
        plan, node = query.plan, query.plan.nodes[visit.node]
        device = node.device
        assert device is not None
        left_s = query.at.timestamp() + (plan.question.deadline_s or math.inf) - time.time()
        until_s = time.monotonic() + left_s

        def read() -> float | None:
            used = self._used.get(node.id)
            sample = self.sample(device, used, lambda: stopping() or time.monotonic() >= until_s)
            if sample is None:
                return None
            self._used[node.id] = sample
            self._ages_s[node.id] = round(time.monotonic() - sample.taken_s, 1)
            return sample.value

        report = take_readings(visit.rule, plan.digits, node.valid, read)
        if node.id in self._used:
            query.deliver(visit, report)
            return
        log.info("%s has no value newer than its max_age on %s", node.id, device.source.topic)
        one_reading = visit._replace(allowance=min(visit.allowance, node.cost_of(1)))
        query.give_up(one_reading, may_have_sampled=device.request is not None)

    def dated(self, answer: Answer) -> Answer:
        """Give the estimates of the query just run the age that their devices' values had."""
        if self._query is None or self._query.at != answer.at:
            return answer

        def aged(estimate: Estimate) -> Estimate:
            if estimate.age_s != 0:
                return estimate
            return replace(estimate, age_s=self._ages_s.get(estimate.node, 0.0))

        runner_up = answer.runner_up and aged(answer.runner_up)
        return replace(answer, estimates=tuple(map(aged, answer.estimates)), runner_up=runner_up)

    def _hear(self, own: Feed, source: Source, _: str, payload: bytes, retained: bool) -> None:
        with self._news:
            sample = own.hear(source, payload, retained, time.monotonic(), time.time())
            self._news.notify_all()
        if sample and self._on_sample:
            self._on_sample(own.device, sample)

    def _wait(
        self, done: Callable[[], object], until_s: float, stopping: Callable[[], bool]
    ) -> None:
        while (left_s := until_s - time.monotonic()) > 0 and not stopping():
            with self._news:
                if self._news.wait_for(done, min(left_s, _POLL_S)):
                    return


def _is_live(sample: Sample | None, before: Sample | None) -> bool:
    return sample is not None and sample is not before and not sample.retained
