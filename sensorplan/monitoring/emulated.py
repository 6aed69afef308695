"""A watch on emulated nodes and a virtual clock, through the same frames as on a real link."""

import threading

import numpy as np
from msgspec.structs import replace

from firmware_sim.fleet import Fleet
from firmware_sim.link import EmulatedLink
from firmware_sim.simulation import START_S
from planner.progress import report
from runtime.caller import Caller, Patience
from runtime.keys import Keys
from runtime.links.broker import Broker
from runtime.monitor.live import publish_events
from runtime.monitor.sampling import Sampler
from runtime.monitor.watch import Watch
from runtime.service.schedule import next_slot
from runtime.spec import DAY_S, Schedule
from sensorplan.network.loading import LoadedNetwork
from sensorplan.signals import signals_for

DEFAULT_SLOTS = 10_000
_REPORT_EVERY = 200


def watch_emulated(
    watch: Watch,
    network: LoadedNetwork,
    schedule: Schedule,
    slots: int | None,
    broker: Broker | None,
    stop: threading.Event,
) -> None:
    """Each slot draws afresh from the priors, or replays the history at the slot's own time.

    By default it runs to the horizon, or else once through the history.
    """
    terms, keys, emulation = watch.terms, Keys.generate(), network.emulation
    # Under a charge per event, the boards' own meters would drain for what the terms make free.
    nodes = [n if terms.charge == "sample" else replace(n, battery=None) for n in network.nodes]
    fleet = Fleet(nodes, keys, signals_for(network, terms.seed), emulation, terms.seed, now_s=0.0)
    link = EmulatedLink(fleet)
    patience = Patience(max(Patience.reply_s, 2.2 * (emulation.delay_s + emulation.jitter_s)))
    sampler = Sampler(Caller(keys, link, watch.progress.contacts, patience))

    history = None if all(node.prior for node in nodes) else network.history
    first_s, span_s = START_S, DEFAULT_SLOTS / terms.slots_per_day * DAY_S
    if history:
        first_s = history.times_s.item(0)
        span_s = history.times_s.item(-1) - first_s + history.step_s
    if slots is None:
        whole = terms.horizon or round(terms.slots_per_day * span_s / DAY_S)
        slots = max(0, whole - watch.progress.slots)

    start_s = at_s = watch.books.saved_s or first_s - schedule.every_s / 2
    watch.begin(start_s)
    for done in range(slots):
        if stop.is_set():
            break
        if done % _REPORT_EVERY == 0:
            report("Monitoring emulated nodes", done, slots)
        at_s = next_slot(schedule, max(at_s, start_s + link.now()))
        link.wait_until(at_s - start_s)
        run = watch.progress.slots
        if history:
            logged_s = first_s + (at_s - first_s + history.step_s / 2) % span_s
            run = int(np.searchsorted(history.times_s, logged_s, "right")) - 1
        fleet.begin(run)
        watch.slot(sampler, at_s)
        publish_events(watch, broker)
    watch.save(at_s)
