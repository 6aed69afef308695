"""From a network.yaml to a running watch, on a real link or on the emulator."""

import logging
import math
import sys
import threading
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from runtime.errors import InputError
from runtime.keys import load_keys
from runtime.links.address import parse_broker, parse_link
from runtime.links.broker import Broker
from runtime.links.connection import connect
from runtime.monitor.live import watch_live
from runtime.monitor.terms import Subject, Terms
from runtime.monitor.watch import Event, Watch
from runtime.priors import Beta
from runtime.service.journal import Journal
from runtime.service.schedule import queries_per_day
from runtime.spec import DAY_S, Node, Question, Schedule
from sensorplan.monitoring.summary import say_summary, summary
from sensorplan.network.loading import LoadedNetwork, load_network
from sensorplan.operating import log_to, stop_signal
from sensorplan.problems import listed
from sensorplan.terminal import progress, say_json, warn

EMULATED_SLOT_S = 60.0


@dataclass(frozen=True)
class Request:
    """The command's options that apply to the emulator and a link alike."""

    broker: str | None
    state: Path | None
    every_s: float | None
    slots: int | None
    policy: str
    charge: str
    horizon: int | None
    new_batteries: tuple[str, ...]
    seed: int


def run_monitor(
    path: Path, link: str | None, key_file: Path, request: Request, as_json: bool
) -> None:
    address = parse_link(link) if link else None
    broker_address = parse_broker(request.broker) if request.broker else None
    network = load_network(path, for_planning=False, with_history=address is None)
    for note in network.notes:
        warn(f"note: {note}")
    schedule = _schedule(network, request.every_s, emulated=address is None)
    terms = _terms(network, schedule, request, emulated=address is None)
    terms.monitor()  # Bad options must not leave a state folder behind.
    roster = {node.id for node in terms.nodes}
    if unknown := [node for node in request.new_batteries if node not in roster]:
        raise InputError(f"--new-battery: {path} has no node {unknown[0]!r}")
    if dear := [node.id for node in terms.nodes if not terms.attempts(node, math.inf)]:
        warn(f"note: left out {listed(dear)}: one sample costs more than a slot's budget")

    with ExitStack() as stack:
        stop = stack.enter_context(stop_signal())
        if address is None:
            journal = stack.enter_context(Journal(request.state)) if request.state else None
            broker = stack.enter_context(Broker(broker_address)) if broker_address else None
            watch = Watch(terms, journal, request.new_batteries)
            _emulate(watch, network, schedule, request.slots, broker, stop)
        else:
            keys = load_keys(key_file)
            journal = stack.enter_context(Journal(request.state or path.with_suffix(".monitor")))
            watch = Watch(terms, journal, request.new_batteries)
            connection = stack.enter_context(connect(address, broker_address, station=journal.id))
            warn(f"monitoring {len(roster):,} nodes on {address}; Ctrl-C stops")
            events = log_to(sys.stderr if as_json else sys.stdout, "events")

            def show(event: Event) -> None:
                at = event.at.isoformat(timespec="seconds")
                events.info("%s  %s  %g %s", at, event.node, event.value, network.question.unit)

            slots = math.inf if request.slots is None else request.slots
            watch_live(watch, keys, connection, schedule, slots, stop, show)
    (say_json if as_json else say_summary)(summary(watch, watch.books.saved_s or time.time()))


def _emulate(
    watch: Watch,
    network: LoadedNetwork,
    schedule: Schedule,
    slots: int | None,
    broker: Broker | None,
    stop: threading.Event,
) -> None:
    from sensorplan.monitoring.emulated import watch_emulated

    if broker:
        broker.start()
    # The summary counts silences; a warning for each would bury it.
    logging.getLogger("runtime").setLevel(logging.ERROR)
    with progress():
        watch_emulated(watch, network, schedule, slots, broker, stop)


def _schedule(network: LoadedNetwork, every_s: float | None, emulated: bool) -> Schedule:
    if network.schedule:
        return replace(network.schedule, every_s=every_s or network.schedule.every_s)
    if every_s is None and not emulated:
        raise InputError(f"{network.path}: say how long a slot is, with schedule.every or --every")
    return Schedule(every_s or (network.history.step_s if network.history else EMULATED_SLOT_S))


def _terms(network: LoadedNetwork, schedule: Schedule, request: Request, emulated: bool) -> Terms:
    question = network.question
    level = question.alarm
    if level is None:
        if not all(isinstance(node.prior, Beta) for node in network.nodes):
            raise InputError(
                f"{network.path}: an event is a reading past a level, so set query.alarm, "
                "as in `query: {find: highest, alarm: 50}`"
            )
        level = 0.5  # Such nodes read 0 or 1.
    subject = Subject(
        network.name, Question(question.find, unit=question.unit, alarm=level), emulated
    )
    per_day, horizon = queries_per_day(schedule), request.horizon
    if horizon is None and network.budget.lifetime_s:
        horizon = math.ceil(per_day * network.budget.lifetime_s / DAY_S)
    settings = (request.charge, request.policy, horizon, request.seed)
    return Terms(subject, _called_nodes(network), per_day, network.budget, *settings)


def _called_nodes(network: LoadedNetwork) -> tuple[Node, ...]:
    """Return the nodes that the station can call, each with the cost of a call as its `wake`."""
    travel = network.travel
    if travel.is_route:
        moving = "relay" if travel.relay else f"travel.model {travel.model}"
        raise InputError(
            f"{network.path}: the monitor calls one node a slot from the station, "
            f"which has no meaning with {moving}; use none, star or a mesh without relay"
        )
    if travel.model != "mesh":
        return network.nodes
    from planner.travel import travel_costs

    tolls = dict(zip(network.nodes, travel_costs(network).tolls.tolist(), strict=True))
    if cut_off := [node.id for node, toll in tolls.items() if toll == math.inf]:
        warn(f"note: the mesh does not reach {', '.join(cut_off)}")
    return tuple(replace(node, wake=toll) for node, toll in tolls.items() if toll < math.inf)
